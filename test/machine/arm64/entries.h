// The entries of arm64, and what its walks make of them.
#pragma once

#include "arch/arm64/lwk/page_entry.h"

namespace sim {

constexpr bool has_keys = false, fetches_see_stores = false;

// With the rights that the levels above leave. A table's entry can only keep its pages from running.
inline uint64_t limited_by(uint64_t bits, bool is_page, uint64_t above)
{
    if (!is_page)
        return (bits | NAGI_PTE_WRITABLE) & ~NAGI_PTE_NO_USER_EXECUTE;
    return above & NAGI_PTE_NO_EXECUTE_BELOW ? bits | NAGI_PTE_NO_USER_EXECUTE : bits;
}

} // namespace sim
