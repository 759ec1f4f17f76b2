// What the choice of a partition must know about the processor's interrupts.
#pragma once

#include <string_view>

namespace nagi::arch {

// Of a CPU's 256, exceptions take 32 and Linux about 22.
inline constexpr unsigned device_vectors_per_cpu = 200;

// The others, such as a GPIO controller's, share their parent's.
inline bool chip_needs_vectors(std::string_view name)
{
    return name.find("MSI") != name.npos || name.find("APIC") != name.npos;
}

} // namespace nagi::arch
