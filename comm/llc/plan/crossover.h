#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

namespace nagi::llc {

inline constexpr size_t no_size = SIZE_MAX;

// How long a card took to send so many bytes, from its own memory and through the host's.
struct Timing {
    size_t size;
    std::chrono::nanoseconds direct = std::chrono::nanoseconds::max();
    std::chrono::nanoseconds buffered = std::chrono::nanoseconds::max();
};

// The size from which on the buffer wins, or no_size. It takes the core that could compute, so it must be
// quicker by an eighth. The timings are in the order of their sizes.
size_t find_crossover(std::span<const Timing> timings);

} // namespace nagi::llc
