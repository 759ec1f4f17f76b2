// Page tables and TLBs. The machine gives Entry, EntrySlot, the shape of the tree, and `user_limit`.
#pragma once

#include "base/address.h"
#include "machine/paging.h"

namespace nagi::arch {

inline bool is_user_range(UserAddr start, size_t size)
{
    return start <= user_limit && size <= user_limit - start;
}

// These act on the running core. A tag needs `tagged_tlb`.
inline void load_page_table(PhysAddr root);
inline void load_tagged_page_table(PhysAddr root, unsigned tag, bool keep_translations);
inline void flush_page(uint64_t address);
inline void flush_user_pages(); // Of the table that is loaded.
void flush_all_pages();

// Sizes are multiples of 8.
inline void zero_pages(void* to, size_t size);
inline void copy_pages(void* to, const void* from, size_t size);

} // namespace nagi::arch
