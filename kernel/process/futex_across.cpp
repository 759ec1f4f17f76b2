#include "kernel/process/futex_across.h"

#include <linux/futex.h>

#include "base/futex_tally.h"

namespace nagi::futexes {
namespace {

constexpr size_t on_lwk = offsetof(nagi_futex_tallies, on_lwk),
                 on_linux = offsetof(nagi_futex_tallies, on_linux);

UserAddr tally_of(const Thread& self, size_t side, UserAddr word)
{
    return self.program().futex_tallies.load() + (side + FutexTally::index_of(raw(word)) * sizeof(uint32_t));
}

// The program can keep the exchange from succeeding.
template <class Change> Result<void> update(Thread& self, size_t side, UserAddr word, Change change)
{
    const UserAddr tally = tally_of(self, side, word);
    if (!is_aligned(tally, sizeof(uint32_t)))
        return Errno::Fault;
    for (uint32_t found = TRY(UserPtr<const uint32_t>(tally).read());; TRY(self.between_steps())) {
        const uint32_t expected = found;
        if (!arch::compare_exchange_user(tally, &found, change(FutexTally(expected)).word()))
            return Errno::Fault;
        if (found == expected)
            return {};
    }
}

bool linux_may_have_waiters(const Thread& self, UserAddr word)
{
    arch::full_barrier();
    auto tally = UserPtr<const uint32_t>(tally_of(self, on_linux, word)).read();
    return tally && FutexTally(tally.take()).may_have(raw(word));
}

uint64_t operation_on(Futex futex, int command)
{
    return command | (futex.is_private ? FUTEX_PRIVATE_FLAG : 0);
}
long count_of(Result<long> answer) { return answer ? answer.take() : 0; }

} // namespace

Result<void> count_waiter(Thread& self, UserAddr word)
{
    return update(self, on_lwk, word, [&](FutexTally tally) { return tally.with(raw(word)); });
}

void count_departure(Thread& self, UserAddr word)
{
    std::ignore = update(self, on_lwk, word, [](FutexTally tally) { return tally.with_one_less(); });
}

Result<void> expect_moved_waiters(Thread& self, UserAddr word)
{
    const auto give_up_counting = [](FutexTally) { return FutexTally::beyond_counting(); };
    TRY(update(self, on_lwk, word, give_up_counting));
    return update(self, on_linux, word, give_up_counting);
}

long wake_on_linux(Thread& self, Futex futex, int most, uint32_t bits)
{
    if (!linux_may_have_waiters(self, futex.address))
        return 0;
    return count_of(self.perform(__NR_futex, {raw(futex.address), operation_on(futex, FUTEX_WAKE_BITSET),
                                              static_cast<uint64_t>(most), 0, 0, bits}));
}

// In the window Linux takes only private operations. Those that it cannot move there are woken.
long requeue_on_linux(Thread& self, Futex from, Futex to, int to_wake, int to_move)
{
    if ((to_wake == 0 && to_move == 0) || !linux_may_have_waiters(self, from.address))
        return 0;
    const Result<long> done = self.perform(__NR_futex, {raw(from.address), operation_on(from, FUTEX_REQUEUE),
                                                        static_cast<uint64_t>(to_wake),
                                                        static_cast<uint64_t>(to_move), raw(to.address)});
    const int all = std::min<long>(long{to_wake} + to_move, std::numeric_limits<int>::max());
    return done.error() == Errno::Fault ? wake_on_linux(self, from, all, FUTEX_BITSET_MATCH_ANY)
                                        : count_of(done);
}

} // namespace nagi::futexes
