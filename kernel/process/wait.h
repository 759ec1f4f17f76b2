#pragma once

#include "kernel/process/program.h"
#include "kernel/process/signal.h"
#include "kernel/sched/clock.h"

namespace nagi {

inline Nanoseconds offset_in_namespace(const Thread& self, clockid_t id)
{
    const nagi_space_record& record = self.space().record();
    if (id == CLOCK_MONOTONIC || id == CLOCK_MONOTONIC_RAW || id == CLOCK_MONOTONIC_COARSE)
        return record.monotonic_offset;
    return id == CLOCK_BOOTTIME ? record.boottime_offset : 0;
}

// For a time as the thread's namespace tells it.
inline Result<Deadline> deadline_at(const Thread& self, clockid_t id, timespec time)
{
    Deadline deadline = TRY(Deadline::at(id, time));
    const Nanoseconds offset = offset_in_namespace(self, id);
    if (deadline.time != Deadline::forever && __builtin_sub_overflow(deadline.time, offset, &deadline.time))
        deadline.time = Deadline::forever;
    return deadline;
}

// Sleeps until `done` holds. Gives Interrupted only if a handler is to run, so a stop does not end it.
template <class Done> Result<void> wait_until(Thread& self, Deadline deadline, Done done)
{
    // The cycle counter and a slewed clock drift apart, and longer spans would overflow in to_cycles().
    constexpr Nanoseconds longest_nap = 600 * second;
    while (!done()) {
        if (self.is_dismissed())
            return Errno::Killed;
        if (self.signal)
            return Errno::Interrupted;
        if (self.has_signal_to_fetch()) {
            TRY(fetch_signal(self));
        } else if (const Nanoseconds left = deadline.remaining(); left <= 0) {
            return Errno::TimedOut;
        } else if (left == Deadline::forever) {
            self.count_sleep();
            self.sleep();
        } else if (deadline.id != CLOCK_MONOTONIC && !self.waits_for_date()) {
            self.set_waiting_for_date(true);
        } else {
            self.count_sleep();
            self.sleep(arch::cycles() + clock::to_cycles(std::min(left, longest_nap)));
            self.set_waiting_for_date(false);
        }
    }
    return {};
}

} // namespace nagi
