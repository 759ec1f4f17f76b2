#include "kernel/process/futex_wait.h"

#include "kernel/process/wait.h"

namespace nagi::futexes {
namespace {

using Table = FutexTable<Thread>;

Result<void> expect(UserAddr word, uint32_t value)
{
    uint32_t found;
    if (!arch::try_load_user(word, &found))
        return Errno::Fault;
    return found == value ? Errno::None : Errno::Again;
}

// Nothing may fault under a bucket's lock, so the word is read outside it and the attempt repeated.
template <class Attempt> auto with_word_present(UserAddr word, Attempt attempt) -> decltype(attempt())
{
    for (;;) {
        if (const auto outcome = attempt(); outcome.error() != Errno::Fault)
            return outcome;
        TRY(UserPtr<const uint32_t>(word).read());
    }
}

Result<void> enqueue(Thread& self, Table::Waiter& waiter, Expectation expected)
{
    const UserAddr word = expected.futex.address;
    return with_word_present(word, [&] {
        return self.program().futexes.enqueue(waiter, [&] { return expect(word, expected.value); });
    });
}

Errno as_result(const Thread& self, Errno error)
{
    return error == Errno::Interrupted ? restart_if_asked(self) : error;
}

} // namespace

Result<long> wait(Thread& self, Expectation expected, uint32_t bits, Deadline deadline)
{
    Table::Waiter& waiter = self.futex_waiter.emplace(self, expected.futex.key(), bits);
    TRY(enqueue(self, waiter, expected));
    const auto outcome = wait_until(self, deadline, [&] { return waiter.woken.load(); });
    if (self.program().futexes.leave(waiter))
        return 0;
    return as_result(self, outcome.error());
}

Result<long> wait_for_any(Thread& self, UserAddr list, size_t count, Expectations expectation,
                          Deadline deadline)
{
    FrameArray<Table::Waiter, most_at_once> waiters; // Other cores must reach them, so not on the stack.
    size_t queued = 0;
    const auto any_is_woken = [&] {
        bool found = false;
        for (size_t index = 0; index < queued; index++)
            found |= waiters[index].woken;
        return found;
    };
    const auto queue_and_wait = [&]() -> Result<void> {
        for (; queued < count; queued++) {
            const Expectation expected = TRY(expectation(self, list, queued));
            auto* const waiter =
                new (TRY(waiters.make(queued))) Table::Waiter(self, expected.futex.key(), any_bit);
            TRY(enqueue(self, *waiter, expected));
        }
        return wait_until(self, deadline, any_is_woken);
    };
    Result<long> outcome = as_result(self, queue_and_wait().error());
    for (size_t index = 0; index < queued; index++) {
        if (self.program().futexes.leave(waiters[index]))
            outcome = static_cast<long>(index);
    }
    return outcome;
}

// Linux wakes one even if asked for fewer.
long wake(Thread& self, Futex futex, int most, uint32_t bits)
{
    const Core::LateWakeUps late;
    return self.program().futexes.wake(futex.key(), std::max(most, 1), bits);
}

Result<long> requeue(Thread& self, Futex from, Futex to, int to_wake, int to_move,
                     std::optional<uint32_t> value)
{
    if (to_wake < 0 || to_move < 0)
        return Errno::Invalid;
    return with_word_present(from.address, [&] {
        const Core::LateWakeUps late;
        return self.program().futexes.requeue(from.key(), to.key(), to_wake, to_move, [&] {
            return value ? expect(from.address, *value) : Result<void>();
        });
    });
}

} // namespace nagi::futexes
