// Where Linux shows what `mcreboot.sh --check` looks for.
#pragma once

#include <array>
#include <string_view>

namespace nagi::arch {

// Lines of /proc/cpuinfo.
inline constexpr std::array processor_facts{"model name", "microcode"};

// The features there that the LWK does not offer, as a regular expression.
inline constexpr std::string_view withheld_features;

// Those that count cycles.
inline constexpr std::array<std::string_view, 2> clock_sources{"tsc", "kvm-clock"};
inline constexpr char clock_cure[] =
    "find out from dmesg why Linux distrusts the TSC. If it is steady, boot with tsc=reliable";

// It exists if Linux hears of hardware errors.
inline constexpr char error_source[] = "/sys/devices/system/machinecheck/machinecheck0";

inline constexpr bool starts_in_low_memory = true;

} // namespace nagi::arch
