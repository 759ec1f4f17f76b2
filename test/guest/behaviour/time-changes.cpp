// Clocks that are set or shifted.
#include "test/guest/behaviour/support.h"

#include <linux/futex.h>

namespace {

constexpr long hour = 3600 * second;

void shift_date(long by)
{
    const timespec date = as_timespec(now(CLOCK_REALTIME) + by);
    OK(clock_settime(CLOCK_REALTIME, &date));
}

void sleep_until(clockid_t clock, long time)
{
    const timespec end = as_timespec(time);
    EQ(clock_nanosleep(clock, TIMER_ABSTIME, &end, nullptr), 0);
    AT_LEAST(now(clock), time);
}

void wait_until(long time, int clock_flag)
{
    int word = 0;
    const timespec end = as_timespec(time);
    FAILS(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE | clock_flag, 0, &end, nullptr, ~0), ETIMEDOUT);
}

} // namespace

CASE(a_sleep_until_a_date_ends_when_the_clock_is_set_past_it)
{
    need_root();
    const long date = now(CLOCK_REALTIME) + hour / 20;
    const pthread_t sleeper = start([&] { sleep_until(CLOCK_REALTIME, date); });
    const pthread_t waiter = start([&] { wait_until(date, FUTEX_CLOCK_REALTIME); });
    nap(50 * millisecond);
    shift_date(hour / 20);
    join(sleeper);
    join(waiter);
    shift_date(-hour / 20);
}

ROLE(sleep_in_shifted_time)
{
    AT_LEAST(now(), hour);
    for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_BOOTTIME})
        sleep_until(clock, now(clock) + 20 * millisecond);
    const long end = now() + 20 * millisecond;
    wait_until(end, 0);
    AT_LEAST(now(), end);
}

CASE(sleeps_follow_a_time_namespace)
{
    need_root();
    OK(unshare(CLONE_NEWTIME));
    write_file("/proc/self/timens_offsets", "monotonic 3600 0\nboottime 7200 0\n");
    EXITS(spawn([] { sleep_until(CLOCK_MONOTONIC, now() + 20 * millisecond); }), 0);
    EXITS(spawn([] { exec_role("sleep_in_shifted_time"); }), 0);
}
