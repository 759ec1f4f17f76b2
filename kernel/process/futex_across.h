// The LWK's part in futexes that utility threads may use on Linux. See base/futex_tally.h.
#pragma once

#include "kernel/process/futex.h"

namespace nagi::futexes {

// These may fault. A word that cannot be reached is one that the program has taken from its own proxy.
Result<void> count_waiter(Thread& self, UserAddr word);
void count_departure(Thread& self, UserAddr word);
Result<void> expect_moved_waiters(Thread& self, UserAddr word);

// These return how many of the waiters on Linux they have woken or moved.
long wake_on_linux(Thread& self, Futex futex, int most, uint32_t bits);
long requeue_on_linux(Thread& self, Futex from, Futex to, int to_wake, int to_move);

} // namespace nagi::futexes
