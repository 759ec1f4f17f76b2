#include "kernel/process/futex_wait.h"

#include "kernel/process/futex_across.h"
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

long wake_here(Program& program, Futex futex, long most, uint32_t bits)
{
    const Core::LateWakeUps late;
    return program.futexes.wake(futex.key(), most, bits);
}

// A thread that began to wait before its process had a utility thread has not counted itself. It is woken,
// and begins again.
template <class Done>
Result<void> wait_counted_or_not(Thread& self, bool is_counted, Deadline deadline, Done is_woken)
{
    return wait_until(self, deadline,
                      [&] { return is_woken() || is_counted != self.program().has_utility_threads(); });
}

} // namespace

Result<long> wait(Thread& self, Expectation expected, uint32_t bits, Deadline deadline)
{
    const auto attempt = [&](bool is_counted) -> Result<bool> {
        Table::Waiter& waiter = self.futex_waiter.emplace(self, expected.futex.key(), bits);
        TRY(enqueue(self, waiter, expected));
        const auto outcome =
            wait_counted_or_not(self, is_counted, deadline, [&] { return waiter.woken.load(); });
        if (self.program().futexes.leave(waiter))
            return true;
        if (!outcome)
            return as_result(self, outcome.error());
        return waiter.key != expected.futex.key(); // Once it has been moved, it cannot begin again.
    };
    if (!self.program().has_utility_threads() && TRY(attempt(false))) [[likely]]
        return 0;
    TRY(count_waiter(self, expected.futex.address));
    const Errno outcome = attempt(true).error();
    count_departure(self, expected.futex.address);
    return outcome;
}

Result<long> wait_for_any(Thread& self, UserAddr list, size_t count, Expectations expectation,
                          Deadline deadline)
{
    struct Place {
        Table::Waiter waiter;
        UserAddr word;
    };
    FrameArray<Place, most_at_once> places; // Other cores must reach them, so not on the stack.
    const bool is_counted = self.program().has_utility_threads();
    size_t counted = 0, queued = 0;
    const auto any_is_woken = [&] {
        bool found = false;
        for (size_t index = 0; index < queued; index++)
            found |= places[index].waiter.woken;
        return found;
    };
    const auto queue_and_wait = [&]() -> Result<void> {
        for (; queued < count; queued++) {
            const Expectation expected = TRY(expectation(self, list, queued));
            auto* const place = new (TRY(places.make(queued)))
                Place{{self, expected.futex.key(), any_bit}, expected.futex.address};
            if (is_counted) {
                TRY(count_waiter(self, place->word));
                counted++;
            }
            TRY(enqueue(self, place->waiter, expected));
        }
        TRY(wait_counted_or_not(self, is_counted, deadline, any_is_woken));
        return Errno::Restart; // Unless one is woken. The deadline is absolute.
    };
    Result<long> outcome = as_result(self, queue_and_wait().error());
    for (size_t index = 0; index < queued; index++) {
        if (self.program().futexes.leave(places[index].waiter))
            outcome = static_cast<long>(index);
    }
    for (size_t index = 0; index < counted; index++)
        count_departure(self, places[index].word);
    return outcome;
}

// Linux wakes one even if asked for fewer.
long wake(Thread& self, Futex futex, int most, uint32_t bits)
{
    most = std::max(most, 1);
    const long woken = wake_here(self.program(), futex, most, bits);
    if (self.program().has_utility_threads() && woken < most) [[unlikely]]
        return woken + wake_on_linux(self, futex, most - woken, bits);
    return woken;
}

void wake_for_linux(Program& program, nagi_futex_wake& wanted)
{
    const Futex futex{UserAddr{wanted.address}, wanted.is_private != 0, false};
    wanted.count = wake_here(program, futex, wanted.count, wanted.bits);
}

Result<long> requeue(Thread& self, Futex from, Futex to, int to_wake, int to_move,
                     std::optional<uint32_t> value)
{
    if (to_wake < 0 || to_move < 0)
        return Errno::Invalid;
    const bool is_across = self.program().has_utility_threads();
    if (is_across && to_move != 0)
        TRY(expect_moved_waiters(self, to.address));
    const long done = TRY(with_word_present(from.address, [&] {
        const Core::LateWakeUps late;
        return self.program().futexes.requeue(from.key(), to.key(), to_wake, to_move, [&]() -> Result<void> {
            if (is_across != self.program().has_utility_threads())
                return Errno::Restart;
            return value ? expect(from.address, *value) : Result<void>();
        });
    }));
    const int woken = std::min<long>(done, to_wake), moved = done - woken;
    return is_across ? done + requeue_on_linux(self, from, to, to_wake - woken, to_move - moved) : done;
}

} // namespace nagi::futexes
