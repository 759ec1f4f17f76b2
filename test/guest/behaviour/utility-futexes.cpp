// Futexes whose waiters and wakers are of both kinds.
#include "test/guest/behaviour/utility.h"

namespace {

template <class Body> pthread_t start_as(bool is_utility, Body body)
{
    return is_utility ? start_utility(body) : start(body);
}

pthread_mutex_t* make_mutex(int robustness, int protocol)
{
    auto* const mutex = static_cast<pthread_mutex_t*>(malloc(sizeof(pthread_mutex_t)));
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    EQ(pthread_mutex_init(mutex, &attributes), 0);
    return mutex;
}

} // namespace

CASE(turns_pass_both_ways_in_each_kind_of_memory)
{
    static Counter in_data = 1;
    for (Counter* word : {&in_data, reinterpret_cast<Counter*>(map(page)), shared<Counter>()}) {
        for (const int flag : {FUTEX_PRIVATE_FLAG, 0}) {
            const auto play = [=](int side) {
                for (int turn = side; turn < 20 * rounds(); turn += 2) {
                    for (int seen; (seen = *word) != turn;)
                        futex(*word, FUTEX_WAIT | flag, seen);
                    ++*word;
                    OK(futex(*word, FUTEX_WAKE | flag, 1));
                }
            };
            *word = 0;
            const pthread_t other = start_utility([=] { play(1); });
            play(0);
            join(other);
        }
    }
}

CASE(each_kind_of_mutex_excludes)
{
    for (pthread_mutex_t* mutex : {make_mutex(PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE),
                                   make_mutex(PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE),
                                   make_mutex(PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT)}) {
        long count = 0;
        pthread_t threads[4];
        for (int index = 0; index < 4; index++) {
            threads[index] = start_as(index % 2, [&] {
                for (int turn = 0; turn < 20 * rounds(); turn++) {
                    EQ(pthread_mutex_lock(mutex), 0);
                    const long before = count;
                    turn % 4 ? void(sched_yield()) : nap(50'000);
                    count = before + 1;
                    EQ(pthread_mutex_unlock(mutex), 0);
                }
            });
        }
        for (const pthread_t thread : threads)
            join(thread);
        EQ(count, 80 * rounds());
    }
}

CASE(each_kind_hears_of_the_others_death)
{
    for (const bool owner_is_utility : {false, true}) {
        pthread_mutex_t* const mutex = make_mutex(PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
        Counter is_held = 0;
        const pthread_t owner = start_as(owner_is_utility, [&] {
            EQ(pthread_mutex_lock(mutex), 0);
            is_held = 1;
            AWAIT(mutex->__data.__lock & FUTEX_WAITERS);
            nap();
        });
        const pthread_t heir = start_as(!owner_is_utility, [&] {
            AWAIT(is_held);
            EQ(pthread_mutex_lock(mutex), EOWNERDEAD);
        });
        join(start_as(!owner_is_utility, [&] { join(owner); }));
        join(heir);
    }
}

CASE(the_first_utility_thread_wakes_those_that_waited_before)
{
    Counter single = 0, among_several = 0;
    const pthread_t first = start([&] { futex(single, FUTEX_WAIT_PRIVATE, 0); });
    const pthread_t second = start([&] {
        futex_waitv entry{0, reinterpret_cast<uint64_t>(&among_several), FUTEX_32 | FUTEX_PRIVATE_FLAG};
        EQ(syscall(SYS_futex_waitv, &entry, 1, 0, nullptr, 0), 0);
    });
    await_waiters(single, 1);
    await_waiters(among_several, 1);
    in_utility([&] {
        AWAIT(futex(single, FUTEX_WAKE_PRIVATE, 1) == 1);
        AWAIT(futex(among_several, FUTEX_WAKE_PRIVATE, 1) == 1);
    });
    join(first);
    join(second);
}

CASE(wakes_and_moves_count_both_kinds)
{
    for (const bool waker_is_utility : {false, true}) {
        Counter from = 0, to = 0;
        pthread_t waiters[6];
        for (int index = 6; index-- > 0;)
            waiters[index] =
                start_as(index % 2, [&] { OK(futex(from, FUTEX_WAIT_BITSET_PRIVATE, 0, 0, nullptr, 1)); });
        join(start_as(waker_is_utility, [&] {
            await_waiters(from, 6);
            EQ(futex(from, FUTEX_WAKE_BITSET_PRIVATE, 6, 0, nullptr, 2), 0);
            EQ(futex(from, FUTEX_CMP_REQUEUE_PRIVATE, 1, 4, &to, 0), 5);
            EQ(futex(to, FUTEX_WAKE_PRIVATE, 3), 3);
            EQ(futex(to, FUTEX_WAKE_PRIVATE, 3), 1);
            EQ(futex(from, FUTEX_WAKE_PRIVATE, 3), 1);
        }));
        for (const pthread_t waiter : waiters)
            join(waiter);
    }
}
