// What `ihkosctl dump` must know about the processor. The size of a page is known only at run time.
#pragma once

#include <elf.h>

#include <cstdint>

#include "ihk/abi/page.h"

namespace nagi::arch {

inline constexpr uint16_t elf_machine = EM_AARCH64;
inline const int top_table_level = NAGI_BY_PAGE_SIZE(3, 2);

// The kernel has a root table of its own, for the addresses with these bits set.
inline constexpr unsigned first_kernel_entry = 0;
inline constexpr uint64_t kernel_address_bits = 0xffff'0000'0000'0000;

inline bool entry_is_present(uint64_t entry) { return (entry & 1) != 0; }
inline bool entry_is_leaf(uint64_t entry, int level) { return level == 0 || (entry & 2) == 0; }
inline uint64_t entry_address(uint64_t entry) { return entry & ~kernel_address_bits & -NAGI_PAGE_SIZE; }

} // namespace nagi::arch
