// Reads a card's clocks. Its vDSO and the LWK both come this way, so they cannot disagree.
#pragma once

#include <cstdint>
#include <ctime>

#include "base/atomic.h"
#include "ihk/abi/clock.h"

namespace nagi::card_clock {

constexpr bool is_coarse(clockid_t id) { return id == CLOCK_REALTIME_COARSE || id == CLOCK_MONOTONIC_COARSE; }

constexpr bool has(clockid_t id)
{
    return id == CLOCK_MONOTONIC || id == CLOCK_REALTIME || id == CLOCK_MONOTONIC_RAW ||
           id == CLOCK_BOOTTIME || id == CLOCK_TAI || is_coarse(id);
}

inline int64_t offset_of(const nagi_clock_offsets& offsets, clockid_t id)
{
    return id == CLOCK_REALTIME || id == CLOCK_REALTIME_COARSE ? offsets.realtime
           : id == CLOCK_BOOTTIME                              ? offsets.boottime
           : id == CLOCK_TAI                                   ? offsets.tai
                                                               : 0;
}

// In nanoseconds. A card has no tick, so a coarse clock is the fine one.
// `cycles` must read the counter after all earlier loads, and before all later ones.
template <class Cycles> int64_t read(const nagi_clock_page& page, clockid_t id, Cycles cycles)
{
    const nagi_clock_course& course = id == CLOCK_MONOTONIC_RAW ? page.raw : page.monotonic;
    for (;;) {
        const uint32_t version = load_acquire(page.version);
        const uint64_t time = nagi_time_on_course(&course, cycles()) + offset_of(page.offsets, id);
        std::atomic_thread_fence(std::memory_order_acquire);
        if (version % 2 == 0 && load_acquire(page.version) == version)
            return static_cast<int64_t>(time);
    }
}

} // namespace nagi::card_clock
