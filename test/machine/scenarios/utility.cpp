// The LWK's part in utility threads.
#include "base/futex_tally.h"
#include "test/machine/programs.h"

namespace sim {
namespace {

// What the proxy does with a futex, for a utility thread that is alone on Linux.
class FutexOnLinux {
public:
    FutexOnLinux(Space& space, uint64_t word) : space_(space), word_(word) {}

    void await(uint32_t wanted)
    {
        const unsigned& wake_ups = linux_kernel.calls[__NR_futex];
        put(tally(offsetof(nagi_futex_tallies, on_linux)), nagi::FutexTally(0).with(word_).word());
        for (unsigned seen = wake_ups; get(word_) != wanted; seen = wake_ups)
            spin_until([&] { return wake_ups != seen; });
        put(tally(offsetof(nagi_futex_tallies, on_linux)), 0);
    }

    void post(uint32_t value)
    {
        put(word_, value);
        nagi_futex_wake wanted{word_, true, ~0U, 1};
        if (has_waiters_on_lwk())
            EQ(space_.order(NAGI_WAKE_FUTEX, {}, &wanted, sizeof wanted), 0);
    }

    bool has_waiters_on_lwk()
    {
        return nagi::FutexTally(get(tally(offsetof(nagi_futex_tallies, on_lwk)))).may_have(word_);
    }

private:
    uint64_t tally(size_t side) const
    {
        return tallies_address + side + nagi::FutexTally::index_of(word_) * sizeof(uint32_t);
    }

    uint32_t get(uint64_t address)
    {
        uint32_t value = 0;
        step();
        CHECK(space_.copy(&value, address, sizeof value, Access::Read));
        return value;
    }

    void put(uint64_t address, uint32_t value)
    {
        step();
        CHECK(space_.copy(&value, address, sizeof value, Access::Write));
    }

    Space& space_;
    uint64_t word_;
};

void wait_in_either_way(uint64_t word, uint32_t value)
{
    if (one_in(2))
        call(__NR_futex, word, FUTEX_WAIT_PRIVATE, value);
    else
        call(__NR_futex_waitv, pushed(futex_waitv{value, word, FUTEX_32 | FUTEX_PRIVATE_FLAG, 0}), 1);
}

long recalls()
{
    return std::ranges::count(linux_kernel.requests, uint32_t{NAGI_RECALL}, &nagi_request::operation);
}

} // namespace

// The first wait may begin before there is a utility thread.
SCENARIO(no_wake_up_is_lost_between_the_kernels, 150)
{
    run([] {
        constexpr uint32_t turns = 8;
        const uint64_t word = map(page_size);
        linux_kernel.answers[__NR_futex] = 1;
        const Thread other = start([&] {
            for (uint32_t turn = 1; turn < turns; turn += 2) {
                for (uint32_t seen; (seen = fetched<uint32_t>(word)) != turn;)
                    wait_in_either_way(word, seen);
                compute(below(30 * microsecond));
                update(word, [](uint32_t old) { return old + 1; });
                call(__NR_futex, word, FUTEX_WAKE_PRIVATE, 1);
            }
        });
        FutexOnLinux futex(own_space(), word);
        own_shadow().run_on_linux = [&] {
            for (uint32_t turn = 0; turn < turns; turn += 2) {
                futex.post(turn + 1);
                futex.await(turn + 2);
            }
            return NAGI_RETURN_FOR_INSTRUCTION;
        };
        nap(below(microsecond << below(10)));
        EQ(call(NAGI_SYS_MOVE_TO_LINUX), 0);
        EQ(load(word), turns);
        join(other);
        on_linux([&] { CHECK(!futex.has_waiters_on_lwk()); });
    });
}

SCENARIO(a_moved_waiter_is_looked_for_on_both_kernels, 5)
{
    run([] {
        const uint64_t from = map(page_size), to = from + 8;
        linux_kernel.answers[__NR_futex] = 2;
        EQ(call(NAGI_SYS_MOVE_TO_LINUX), 0);
        EQ(call(__NR_futex, from, FUTEX_REQUEUE_PRIVATE, 1, 1, to), 0);
        EQ(call(__NR_futex, to, FUTEX_WAKE_PRIVATE, 5), 2);
        EQ(call(__NR_futex, to, FUTEX_REQUEUE_PRIVATE, 1, 1, from), 2);
        EQ(call(__NR_futex, to, FUTEX_REQUEUE, 1, 1, from), 2);
    });
}

SCENARIO(utility_threads_are_recalled_where_they_must_not_run_on, 10)
{
    run({.flags = one_in(2) ? uint64_t{NAGI_JOB_LAST_CORE_SERVES} : 0}, [] {
        const uint64_t state = map(page_size), is_sent = state + 8;
        // A thread needs no recall before it has noticed that it was sent, as it has by the end of a later
        // call.
        const auto stay_until_done = [&] {
            while (load(is_sent) == 0)
                nap(20 * microsecond);
            CHECK(call(NAGI_SYS_ON_LWK) != 0);
            update(state, [](uint32_t old) { return old + 1; });
            while (load(state) != 0)
                nap(20 * microsecond);
        };
        EQ(call(NAGI_SYS_PLACE_NEXT_THREAD, 1), 0);
        const Thread born = start(stay_until_done), sent = start(stay_until_done);
        EQ(call(NAGI_SYS_SEND_TO_LINUX, sent.tid), 0);
        store(is_sent, 1);
        while (load(state) != 2)
            nap(20 * microsecond);

        expect_status(fork([] { EQ(call(NAGI_SYS_ON_LWK), 0); }), 0);
        EQ(recalls(), 2);
        EQ(call(__NR_rt_sigaction, SIGSYS, pushed(nagi::SignalAction{nagi::SignalAction::ignored}), 0, 8), 0);
        EQ(recalls(), 4);
        store(state, 0);
        join(born);
        join(sent);
    });
}

} // namespace sim
