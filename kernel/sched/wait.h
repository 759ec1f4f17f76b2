#pragma once

#include "kernel/mm/address_space.h"
#include "kernel/process/signal.h"
#include "kernel/sched/clock.h"
#include "kernel/sched/thread.h"

namespace nagi {

// For a time as the thread's namespace tells it.
inline Result<Deadline> deadline_at(const Thread& self, clockid_t id, timespec time)
{
    const nagi_space_record& record = self.space().record();
    Deadline deadline = TRY(Deadline::at(id, time));
    const Nanoseconds offset = id == CLOCK_MONOTONIC  ? record.monotonic_offset
                               : id == CLOCK_BOOTTIME ? record.boottime_offset
                                                      : 0;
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
        if (self.needs_attention()) {
            TRY(fetch_signal(self));
        } else if (const Nanoseconds left = deadline.remaining(); left <= 0) {
            return Errno::TimedOut;
        } else if (left == Deadline::forever) {
            self.mailbox.sleeps++;
            self.sleep();
        } else if (deadline.id != CLOCK_MONOTONIC && !self.mailbox.waits_for_date) {
            self.mailbox.waits_for_date = 1;
            full_barrier(); // Either the driver finds the flag when the clock is set, or we find the new
                            // date.
        } else {
            self.mailbox.sleeps++;
            self.sleep(arch::cycles() + clock::to_cycles(std::min(left, longest_nap)));
            self.mailbox.waits_for_date = 0;
        }
    }
    return {};
}

} // namespace nagi
