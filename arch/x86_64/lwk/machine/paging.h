#pragma once

#include "arch/x86_64/lwk/page_entry.h"
#include "ihk/abi/boot.h"

namespace nagi::arch {

constexpr UserAddr user_limit{0x7fff'ffff'f000};
constexpr uint64_t direct_map_base = NAGI_DIRECT_MAP;
constexpr uint64_t frame_table_base = 0xffff'd000'0000'0000;
constexpr uint64_t block_table_base = 0xffff'e000'0000'0000;

inline void load_tagged_page_table(PhysAddr root, unsigned tag, bool keep_translations)
{
    asm volatile("mov %0, %%cr3" : : "r"(raw(root) | tag | uint64_t{keep_translations} << 63) : "memory");
}

inline void load_page_table(PhysAddr root) { asm volatile("mov %0, %%cr3" : : "r"(raw(root)) : "memory"); }
inline void flush_page(uint64_t address) { asm volatile("invlpg (%0)" : : "r"(address) : "memory"); }

inline void flush_user_pages()
{
    uint64_t root;
    asm volatile("mov %%cr3, %0; mov %0, %%cr3" : "=r"(root) : : "memory");
}

inline void publish_entries() {}
inline bool fetches_see_stores() { return true; }
inline void publish_code(const void*, size_t) {}
inline void forget_code() {}
inline uint32_t further_rights() { return 0; }

[[gnu::always_inline]] inline void zero_pages(void* to, size_t size)
{
    size /= 8;
    asm volatile("rep stosq" : "+D"(to), "+c"(size) : "a"(0L) : "memory");
}

inline void copy_pages(void* to, const void* from, size_t size)
{
    size /= 8;
    asm volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

} // namespace nagi::arch
