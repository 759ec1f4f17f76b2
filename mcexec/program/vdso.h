#pragma once

#include <cstdint>
#include <string_view>

namespace nagi {

// The address of a symbol in the vDSO that Linux has mapped at `base`, or zero.
uint64_t find_in_vdso(uint64_t base, std::string_view name);

} // namespace nagi
