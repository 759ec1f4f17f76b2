// Linux's clocks, which the driver publishes, and the cycle counter that the LWK's timers use.
#pragma once

#include <ctime>
#include <limits>

#include "base/result.h"
#include "kernel/hal/boot.h"

namespace nagi {

using Nanoseconds = int64_t;
constexpr Nanoseconds microsecond = 1000, millisecond = 1000 * microsecond, second = 1000 * millisecond;

namespace clock {

bool is_published(clockid_t id);
Nanoseconds now(clockid_t id);

inline uint64_t to_cycles(Nanoseconds span) { return span * boot_record->cycles_khz / millisecond; }
Nanoseconds to_nanoseconds(uint64_t cycles);

} // namespace clock

struct Deadline {
    static constexpr Nanoseconds forever = std::numeric_limits<Nanoseconds>::max();

    static Result<Deadline> at(clockid_t id, timespec time);
    static Result<Deadline> after(clockid_t id, timespec span);

    Nanoseconds remaining() const { return time == forever ? forever : time - clock::now(id); }

    clockid_t id = CLOCK_MONOTONIC;
    Nanoseconds time = forever;
};

} // namespace nagi
