// Nothing here is broadcast, so no other core notices it.
#pragma once

#include <cstring>

#include "arch/arm64/lwk/machine/processor.h"
#include "arch/arm64/lwk/page_entry.h"

namespace nagi::arch {

constexpr UserAddr user_limit{uint64_t{1} << NAGI_USER_BITS};
constexpr uint64_t direct_map_base = NAGI_DIRECT_MAP;
constexpr uint64_t frame_table_base = 0xffff'd000'0000'0000;
constexpr uint64_t block_table_base = 0xffff'e000'0000'0000;

constexpr uint64_t tag_bits = uint64_t{0xffff} << 48; // In TTBR0_EL1, and in the operand of a TLBI.

void load_page_table_slowly(PhysAddr root, unsigned tag, bool keep_translations);

// The barrier keeps the walks behind the store by which this core asks for shootdowns.
inline void set_lower_half(PhysAddr root, unsigned tag)
{
    asm volatile("dsb ish; msr ttbr0_el1, %0; isb" : : "r"(raw(root) | uint64_t{tag} << 48) : "memory");
}

inline void load_tagged_page_table(PhysAddr root, unsigned tag, bool keep_translations)
{
    if (keep_translations && !has_extra_level)
        set_lower_half(root, tag);
    else
        load_page_table_slowly(root, tag, keep_translations);
}

// Only the table that maps nothing goes without a tag.
inline void load_page_table(PhysAddr root) { set_lower_half(root, 0); }

inline void publish_entries() { asm volatile("dsb ishst" ::: "memory"); }

inline void flush_page(uint64_t address)
{
    const uint64_t operand = (READ_REGISTER("ttbr0_el1") & tag_bits) | address << 8 >> 20;
    asm volatile("dsb ish; tlbi vae1, %0; dsb nsh; isb" : : "r"(operand) : "memory");
}

inline void flush_user_pages()
{
    const uint64_t tag = READ_REGISTER("ttbr0_el1") & tag_bits;
    asm volatile("dsb ish; tlbi aside1, %0; dsb ish; isb" : : "r"(tag) : "memory");
}

inline uint32_t further_rights() { return features.branch_targets ? Rights::branch_checks : 0; }

[[gnu::always_inline]] inline void zero_pages(void* to, size_t size)
{
    constexpr uint64_t prohibited = 1 << 4;
    const uint64_t id = READ_REGISTER("dczid_el0"), block = uint64_t{4} << field_at(id, 0);
    uint64_t at = reinterpret_cast<uint64_t>(to);
    const uint64_t end = at + size;
    if ((id & prohibited) || !is_aligned(at | size, 2 * block)) [[unlikely]] {
        for (; at != end; at += 8)
            asm volatile("str xzr, [%0]" : : "r"(at) : "memory");
    }
    for (; at != end; at += 2 * block)
        asm volatile("dc zva, %0; dc zva, %1" : : "r"(at), "r"(at + block) : "memory");
}

inline void copy_pages(void* to, const void* from, size_t size) { std::memcpy(to, from, size); }

} // namespace nagi::arch
