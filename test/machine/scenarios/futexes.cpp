// Threads that wait for each other.
#include "test/machine/programs.h"

namespace sim {
namespace {

uint32_t exchange(uint64_t word, uint32_t value)
{
    return update(word, [=](uint32_t) { return value; });
}

// Its word is 2 while anyone may wait.
void lock(uint64_t word)
{
    if (update(word, [](uint32_t old) { return std::max(old, 1U); }) == 0)
        return;
    while (exchange(word, 2) != 0)
        call(__NR_futex, word, FUTEX_WAIT_PRIVATE, 2);
}

void unlock(uint64_t word)
{
    if (exchange(word, 0) == 2)
        call(__NR_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

// Moving them to where they are counts them.
void await_waiters(uint64_t word, long count)
{
    while (call(__NR_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, count, word, 0) < count)
        nap(50 * microsecond);
}

uint64_t soon()
{
    return pushed(
        timespec{static_cast<long>(now() / 1'000'000'000), static_cast<long>(now() % 1'000'000'000)});
}

} // namespace

SCENARIO(a_lock_loses_no_wake_up, 150)
{
    run([] {
        const uint64_t word = map(page_size), counter = word + 8;
        const unsigned threads = 2 + below(4), turns = 10;
        in_threads(threads, [&](unsigned) {
            for (unsigned turn = 0; turn < turns; turn++, compute(below(30 * microsecond))) {
                lock(word);
                const long count = load(counter);
                one_in(4) ? void(call(__NR_sched_yield)) : compute(below(50 * microsecond));
                store(counter, count + 1);
                unlock(word);
            }
        });
        EQ(load(counter), threads * turns);
    });
}

SCENARIO(no_waiter_is_lost_while_the_table_grows, 20)
{
    run([] {
        const uint64_t word = map(page_size), counter = word + 8;
        const unsigned threads = 12, turns = 6;
        in_threads(threads, [&](unsigned) {
            for (unsigned turn = 0; turn < turns; turn++) {
                lock(word);
                const long count = load(counter);
                nap(below(200 * microsecond));
                store(counter, count + 1);
                unlock(word);
            }
        });
        EQ(load(counter), threads * turns);
    });
}

SCENARIO(a_wake_up_that_meets_a_timeout_counts_once, 100)
{
    run([] {
        const uint64_t word = map(page_size);
        long woken = 0, woke = 0;
        unsigned waiting = 2;
        in_threads(3, [&](unsigned index) {
            for (; index == 0 && waiting > 0; compute(below(60 * microsecond)))
                woke += call(__NR_futex, word, FUTEX_WAKE_PRIVATE, 1);
            for (int turn = 0; index != 0 && turn < 10; turn++) {
                const long result = call(__NR_futex, word, FUTEX_WAIT_PRIVATE, 0,
                                         pushed(timespec{0, static_cast<long>(below(60 * microsecond))}));
                CHECK(result == 0 || result == -ETIMEDOUT);
                woken += result == 0;
            }
            waiting -= index != 0;
        });
        EQ(woken, woke);
    });
}

SCENARIO(waiters_are_moved_and_woken_by_an_operation, 15)
{
    run([] {
        const uint64_t first = map(page_size, anonymous | MAP_NORESERVE), second = first + 64;
        in_threads(4, [&](unsigned index) {
            if (index != 0)
                return EQ(call(__NR_futex, first, FUTEX_WAIT_BITSET_PRIVATE, 0, 0, 0, 1), 0);
            await_waiters(first, 3);
            EQ(call(__NR_futex, first, FUTEX_WAKE_BITSET_PRIVATE, 3, 0, 0, 2), 0);
            EQ(call(__NR_futex, first, FUTEX_CMP_REQUEUE_PRIVATE, 1, 1, second, 1), -EAGAIN);
            EQ(call(__NR_futex, first, FUTEX_CMP_REQUEUE_PI_PRIVATE, 1, 1, second, 0), -EINVAL);
            EQ(call(__NR_futex, first, FUTEX_REQUEUE_PRIVATE, 1, 1, second), 2);
            EQ(call(__NR_futex, first, FUTEX_WAKE_OP_PRIVATE, 1, 1, second,
                    FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_EQ, 0)),
               2);
            EQ(load(second), 5);
        });
    });
}

SCENARIO(the_newer_calls_wait_on_several_words, 15)
{
    constexpr unsigned futex_wake = 454, futex_wait = 455, futex_requeue = 456,
                       flags = FUTEX_32 | FUTEX_PRIVATE_FLAG;
    linux_kernel.answers[futex_wake] = -EINVAL;
    run([&] {
        const uint64_t first = map(page_size), second = first + 4;
        const uint64_t both =
            pushed(std::array{futex_waitv{0, first, flags, 0}, futex_waitv{0, second, flags, 0}});
        const Thread of_both = start([&] { EQ(call(__NR_futex_waitv, both, 2, 0, 0, 0), 1); });
        await_waiters(second, 1);
        EQ(call(futex_wake, second, ~0U, 1, flags), 1);
        join(of_both);

        const Thread of_first = start([&] { EQ(call(futex_wait, first, 0, ~0U, flags, 0, 0), 0); });
        await_waiters(first, 1);
        EQ(call(futex_requeue, both, 0, 0, 1), 1);
        EQ(call(__NR_futex, second, FUTEX_WAKE_PRIVATE, 1), 1);
        join(of_first);
        EQ(call(__NR_futex_waitv, both, 2, 0, soon(), CLOCK_MONOTONIC), -ETIMEDOUT);
        EQ(call(__NR_futex, first, FUTEX_WAIT_BITSET_PRIVATE, 0, soon(), 0, 1), -ETIMEDOUT);
    });
}

SCENARIO(only_words_that_others_can_share_are_left_to_linux, 1)
{
    const int file = new_file();
    linux_kernel.answers[__NR_futex] = 77;
    run([&] {
        EQ(call(__NR_futex, map(page_size, MAP_SHARED, file), FUTEX_WAKE, 1), 77);
        EQ(call(__NR_futex, map(page_size, MAP_PRIVATE, file), FUTEX_WAKE, 1), 0);
        EQ(call(__NR_futex, map(page_size), FUTEX_LOCK_PI), 77);
        EQ(call(__NR_futex, page_size, FUTEX_WAKE, 1), -EFAULT);
    });
}

SCENARIO(a_thread_that_ends_releases_its_robust_locks, 20)
{
    run([] {
        const uint64_t head = map(page_size), entry = head + 64, word = entry + 8;
        store(head, static_cast<long>(entry));
        store(head + 8, 8);
        store(entry, static_cast<long>(head));
        start([&] {
            EQ(call(__NR_set_robust_list, head, 24), 0);
            const uint64_t answer = pushed(0L);
            EQ(call(__NR_get_robust_list, 0, answer, pushed(0L)), 0);
            EQ(load(answer), head);
            exchange(word, call(__NR_gettid) | FUTEX_WAITERS);
        });
        for (uint32_t value; !((value = fetched<uint32_t>(word)) & FUTEX_OWNER_DIED);)
            value == 0 ? nap(20 * microsecond) : void(call(__NR_futex, word, FUTEX_WAIT, value));
        EQ(fetched<uint32_t>(word), FUTEX_OWNER_DIED | FUTEX_WAITERS);
    });
}

} // namespace sim
