// Waiting on, and waking, the futexes whose waiters the LWK has.
#pragma once

#include "kernel/process/futex.h"
#include "kernel/sched/clock.h"

namespace nagi::futexes {

constexpr uint32_t any_bit = FutexTable<Thread>::any_bit;
constexpr size_t most_at_once = 128;

struct Expectation {
    Futex futex;
    uint32_t value;
};

// These give Restart if a handler with SA_RESTART is to run.
Result<long> wait(Thread& self, Expectation expected, uint32_t bits, Deadline deadline);

// `expectation` gives each in turn, and may fault. Returns the index of one that was woken.
using Expectations = Result<Expectation> (*)(Thread&, UserAddr list, size_t index);
Result<long> wait_for_any(Thread& self, UserAddr list, size_t count, Expectations expectation,
                          Deadline deadline);

long wake(Thread& self, Futex futex, int most, uint32_t bits = any_bit);
void wake_for_linux(Program& program, nagi_futex_wake& wanted);
Result<long> requeue(Thread& self, Futex from, Futex to, int to_wake, int to_move,
                     std::optional<uint32_t> value);

} // namespace nagi::futexes
