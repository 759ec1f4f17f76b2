// What a card's LWK and its vDSO both need to tell the time.
#pragma once

#include <cstdint>

namespace nagi::arch {

// After all earlier loads, and before all later ones.
inline uint64_t fenced_cycles()
{
    uint32_t low = 0, high = 0;
    asm volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return uint64_t{high} << 32 | low;
}

// As on Linux, this segment's limit is the node and the CPU.
constexpr uint16_t cpu_number_selector = 0x78;
constexpr unsigned node_shift = 12;

// The descriptor's spare bit is set while the core runs a thread that must ask the LWK for the time.
constexpr uint64_t must_ask_for_time = uint64_t{1} << 52;

} // namespace nagi::arch
