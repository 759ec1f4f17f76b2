#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace nagi::llc {

// From the best to the worst. Each falls back on the next.
enum class CopyMethod { Xpmem, Cma, Messages };

// The LLC_ variables of the environment. llc(3) describes them.
struct Settings {
    static Settings from_environment();

    std::optional<unsigned> engines;
    bool network_always = false;
    std::vector<std::string> devices;
    std::optional<unsigned> gid_index;
    unsigned service_level = 0;
    unsigned traffic_class = 0;
    unsigned partition_index = 0;
    CopyMethod copy = CopyMethod::Xpmem;
    std::optional<size_t> least_buffered; // Never 0
    std::optional<std::chrono::microseconds> longest_nap;
    std::chrono::milliseconds timeout = std::chrono::seconds(30);
};

} // namespace nagi::llc
