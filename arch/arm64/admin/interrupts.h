// What the choice of a partition must know about the processor's interrupts.
#pragma once

#include <string_view>

namespace nagi::arch {

// The GIC numbers interrupts for the whole machine, so one CPU can take them all.
inline constexpr unsigned device_vectors_per_cpu = 0;
inline bool chip_needs_vectors(std::string_view) { return false; }

} // namespace nagi::arch
