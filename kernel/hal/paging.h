// Page tables and TLBs. The machine gives Entry, EntrySlot, the shape of the tree, and `user_limit`.
//
// With `large_pages_are_runs`, a large page is as many entries as it has small ones. With
// `breaks_before_making`, no entry may change its size or its frame while a TLB has it.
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

// Before another core is asked to flush: its walks will find what this one has stored.
inline void publish_entries();

// For memory that is to run as code: first publish it, and then, unless fetches see stores, have each core
// that may run it forget what it has fetched.
bool fetches_see_stores();
void publish_code(const void* start, size_t size);
void forget_code();

// The bits that mmap and mprotect take here beside Rights::all.
inline uint32_t further_rights();

// Sizes are multiples of 8.
inline void zero_pages(void* to, size_t size);
inline void copy_pages(void* to, const void* from, size_t size);

} // namespace nagi::arch
