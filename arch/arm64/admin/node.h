// Where Linux shows what `mcreboot.sh --check` looks for.
#pragma once

#include <array>
#include <string_view>

namespace nagi::arch {

// Lines of /proc/cpuinfo.
inline constexpr std::array processor_facts{"CPU implementer", "CPU part", "CPU variant", "CPU revision"};

// The features there that the LWK does not offer, as a regular expression.
inline constexpr std::string_view withheld_features = R"( (sme|mte|mops|poe|gcs|fpmr|f8|ls64)\w*)";

// Those that count cycles.
inline constexpr std::array<std::string_view, 1> clock_sources{"arch_sys_counter"};
inline constexpr char clock_cure[] = "remove any clocksource= from Linux's command line";

// It exists if Linux hears of hardware errors.
inline constexpr char error_source[] = "/sys/firmware/acpi/tables/HEST";

inline constexpr bool starts_in_low_memory = false;

} // namespace nagi::arch
