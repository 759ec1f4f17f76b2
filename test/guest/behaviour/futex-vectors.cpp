// futex_waitv, and the three calls that Linux 6.7 added.
#include "test/guest/behaviour/support.h"

#include <linux/futex.h>

namespace {

constexpr long call_wake = 454, call_wait = 455, call_requeue = 456;
constexpr uint32_t of_own_memory = FUTEX_32 | FUTEX_PRIVATE_FLAG, any_bit = FUTEX_BITSET_MATCH_ANY;

futex_waitv entry(const int* word, uint32_t flags) { return {0, reinterpret_cast<uint64_t>(word), flags, 0}; }

long wait_for_any(const futex_waitv* list, int count, const timespec* end = nullptr,
                  clockid_t clock = CLOCK_MONOTONIC)
{
    return syscall(SYS_futex_waitv, list, count, 0, end, clock);
}

long wake(int* word, uint32_t flags)
{
    return OK(syscall(SYS_futex, word, FUTEX_WAKE | (flags & FUTEX_PRIVATE_FLAG), 1));
}

void wake_one_of_many(int* words, uint32_t flags)
{
    futex_waitv list[FUTEX_WAITV_MAX];
    for (int index = 0; index < FUTEX_WAITV_MAX; index++)
        list[index] = entry(words + index, flags);
    for (const int chosen : {0, 77, FUTEX_WAITV_MAX - 1}) {
        const pthread_t waiter = start([&] { EQ(wait_for_any(list, FUTEX_WAITV_MAX), chosen); });
        AWAIT(wake(words + chosen, flags) == 1);
        join(waiter);
        EQ(wake(words + 5, flags), 0);
    }
}

} // namespace

CASE(waitv_says_which_word_woke_it)
{
    wake_one_of_many(reinterpret_cast<int*>(map(page)), of_own_memory);
    wake_one_of_many(reinterpret_cast<int*>(map(page)), FUTEX_32);
    wake_one_of_many(reinterpret_cast<int*>(map(page, read_write, MAP_SHARED | MAP_ANON)), FUTEX_32);
}

CASE(waitv_checks_every_word)
{
    int words[2] = {0, 1};
    futex_waitv list[] = {entry(words, of_own_memory), entry(words + 1, of_own_memory)};
    FAILS(wait_for_any(list, 2), EAGAIN);
    EQ(wake(words, of_own_memory), 0);
    FAILS(wait_for_any(list, 0), EINVAL);
    FAILS(wait_for_any(list, FUTEX_WAITV_MAX + 1), EINVAL);
    const timespec soon = as_timespec(now() + 5 * millisecond);
    FAILS(wait_for_any(list, 1, &soon, CLOCK_TAI), EINVAL);
    FAILS(wait_for_any(list, 1, &soon), ETIMEDOUT);
    list[1].flags = FUTEX_PRIVATE_FLAG;
    FAILS(wait_for_any(list, 2), EINVAL);
    list[1] = entry(reinterpret_cast<int*>(map(page, PROT_NONE)), of_own_memory);
    FAILS(wait_for_any(list, 2), EFAULT);
}

CASE(the_newest_calls_work_wherever_linux_has_them)
{
    int words[2] = {};
    if (syscall(call_wake, shared<int>(), any_bit, 1, FUTEX_32) < 0) {
        for (const long call : {call_wake, call_wait, call_requeue})
            FAILS(syscall(call, words, any_bit, 1, of_own_memory), ENOSYS);
        return;
    }
    FAILS(syscall(call_wait, words, 1L, long{any_bit}, of_own_memory, nullptr, 0), EAGAIN);
    FAILS(syscall(call_wait, words, 1L << 32, long{any_bit}, of_own_memory, nullptr, 0), EINVAL);
    FAILS(syscall(call_wake, words, 0L, 1, of_own_memory), EINVAL);
    const pthread_t waiter = start([&] { OK(syscall(call_wait, words, 0L, 1L, of_own_memory, nullptr, 0)); });
    const futex_waitv pair[] = {entry(words, of_own_memory), entry(words + 1, of_own_memory)};
    AWAIT(OK(syscall(call_requeue, pair, 0, 0, 1)) == 1);
    EQ(syscall(call_wake, words + 1, 1L, 0, of_own_memory), 0);
    EQ(syscall(call_wake, words + 1, 2L, 1, of_own_memory), 0);
    EQ(syscall(call_wake, words + 1, 3L, 1, of_own_memory), 1);
    join(waiter);
}

CASE(a_wait_with_any_timeout_is_not_restarted)
{
    int word = 0;
    const timespec never{__LONG_MAX__, 0};
    count_signal(SIGALRM, SA_RESTART);
    ualarm(20'000, 20'000);
    FAILS(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &never), EINTR);
}
