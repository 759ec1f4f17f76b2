// The entries of x86-64, and what its walks make of them.
#pragma once

#include "arch/x86_64/lwk/page_entry.h"

namespace sim {

constexpr bool has_keys = true, fetches_see_stores = true;

// With the rights that the levels above leave.
inline uint64_t limited_by(uint64_t bits, bool, uint64_t above)
{
    return (bits & (above | ~NAGI_PTE_WRITABLE)) | (above & NAGI_PTE_NO_EXECUTE);
}

} // namespace sim
