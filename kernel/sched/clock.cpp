#include "kernel/sched/clock.h"

#include "base/atomic.h"
#include "base/card_clock.h"
#include "kernel/hal/processor.h"

namespace nagi {

bool clock::is_published(clockid_t id)
{
    return id == CLOCK_MONOTONIC || id == CLOCK_REALTIME || id == CLOCK_BOOTTIME || id == CLOCK_TAI;
}

Nanoseconds clock::now(clockid_t id)
{
    if (is_on_card())
        return card_clock::read(boot_record->card_clock, id, arch::fenced_cycles);
    const nagi_clock& shared = boot_record->clock;
    for (;; arch::relax()) {
        const auto version = load_acquire(shared.version);
        const __int128_t elapsed = static_cast<int64_t>(arch::cycles() - shared.base_cycles);
        const Nanoseconds offset = id == CLOCK_REALTIME   ? shared.realtime_offset
                                   : id == CLOCK_BOOTTIME ? shared.boottime_offset
                                   : id == CLOCK_TAI      ? shared.tai_offset
                                                          : 0;
        const Nanoseconds time = shared.base_ns + (elapsed * shared.scale >> 32) + offset;
        std::atomic_thread_fence(std::memory_order_acquire);
        if (version % 2 == 0 && load_acquire(shared.version) == version)
            return time;
    }
}

Nanoseconds clock::to_nanoseconds(uint64_t cycles)
{
    return __uint128_t{cycles} * ((millisecond << 32) / boot_record->cycles_khz) >> 32;
}

Result<Deadline> Deadline::at(clockid_t id, timespec time)
{
    if (time.tv_sec < 0 || time.tv_nsec < 0 || time.tv_nsec >= second)
        return Errno::Invalid;
    return Deadline{id, time.tv_sec >= forever / second ? forever : time.tv_sec * second + time.tv_nsec};
}

Result<Deadline> Deadline::after(clockid_t id, timespec span)
{
    // Setting the date does not change how long a span is.
    Deadline deadline = TRY(at(id == CLOCK_REALTIME ? CLOCK_MONOTONIC : id, span));
    if (__builtin_add_overflow(deadline.time, clock::now(deadline.id), &deadline.time))
        deadline.time = forever;
    return deadline;
}

} // namespace nagi
