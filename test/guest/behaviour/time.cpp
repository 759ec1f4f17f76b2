// Clocks, sleeps and timers.
#include "test/guest/behaviour/support.h"

#include <sys/time.h>
#include <sys/timerfd.h>

namespace {

constexpr long span = 20 * millisecond;

long now_by_call(clockid_t clock)
{
    timespec time;
    OK(syscall(SYS_clock_gettime, clock, &time));
    return time.tv_sec * second + time.tv_nsec;
}

timer_t start_timer(clockid_t clock, sigevent event, long first, long interval = 0)
{
    timer_t timer;
    OK(timer_create(clock, &event, &timer));
    const itimerspec times = {as_timespec(interval), as_timespec(first)};
    OK(timer_settime(timer, 0, &times, nullptr));
    return timer;
}

sigevent by_signal(int signal) { return {{.sival_int = 42}, signal, SIGEV_SIGNAL}; }

// Makes no system call, so the kernel must break in of its own accord.
void spin_until_caught(int signal, int count = 1)
{
    while (caught[signal] < count) {
    }
}

void check_interval_timer(int which, int signal)
{
    count_signal(signal);
    const timeval interval = {0, span / 1000};
    itimerval times = {interval, interval};
    const long began = now();
    OK(setitimer(which, &times, nullptr));
    spin_until_caught(signal, 3);
    AT_LEAST(now() - began, 2 * span);
    const itimerval off = {};
    OK(setitimer(which, &off, &times));
    EQ(times.it_interval.tv_usec, interval.tv_usec);
    const int before = caught[signal];
    burn(2 * span);
    EQ(caught[signal], before);
}

void check_cpu_timer(clockid_t clock)
{
    count_signal(SIGUSR1);
    const long began = now(clock);
    const timer_t timer = start_timer(clock, by_signal(SIGUSR1), span);
    spin_until_caught(SIGUSR1);
    AT_LEAST(now(clock) - began, span);
    EQ(last_signal.si_code, SI_TIMER);
    EQ(last_signal.si_value.sival_int, 42);
    OK(timer_delete(timer));
    FAILS(timer_delete(timer), EINVAL);
}

} // namespace

CASE(vdso_and_call_tell_the_same_time)
{
    for (clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME, CLOCK_TAI,
                            CLOCK_MONOTONIC_COARSE}) {
        const long before = now(clock);
        const long by_call = now_by_call(clock);
        WITHIN(by_call, before, now(clock));
    }
    const long before = now(CLOCK_REALTIME) / second;
    timeval day;
    OK(gettimeofday(&day, nullptr));
    WITHIN(day.tv_sec, before, now(CLOCK_REALTIME) / second);
    WITHIN(time(nullptr), before - 1, now(CLOCK_REALTIME) / second);
    FAILS(syscall(SYS_clock_gettime, 99, &day), EINVAL);
    FAILS(syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, 8), EFAULT);
}

CASE(time_never_goes_back_between_cores)
{
    std::atomic<long> latest = 0;
    in_threads(2, [&](int index) {
        pin(cpu_at(index));
        for (int round = 0; round < 1000 * rounds(); round++) {
            const long seen = latest;
            const long time = now();
            AT_LEAST(time, seen);
            latest = time;
        }
    });
}

CASE(sleeps_last_their_time)
{
    for (clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME}) {
        const long began = now(clock);
        const timespec relative = as_timespec(span);
        EQ(clock_nanosleep(clock, 0, &relative, nullptr), 0);
        AT_LEAST(now(clock), began + span);
        const long end = now(clock) + span;
        const timespec absolute = as_timespec(end);
        EQ(clock_nanosleep(clock, TIMER_ABSTIME, &absolute, nullptr), 0);
        AT_LEAST(now(clock), end);
        EQ(clock_nanosleep(clock, TIMER_ABSTIME, &relative, nullptr), 0);
    }
}

// A busy machine makes some sleeps late. A timer with the wrong rate makes all of them late.
CASE(some_sleep_ends_on_time)
{
    for (long slept = second; slept > 12 * span;) {
        const long began = now();
        nap(10 * span);
        slept = now() - began;
    }
}

CASE(bad_sleeps_are_refused)
{
    for (const timespec bad : {timespec{-1, 0}, timespec{0, -1}, timespec{0, second}})
        FAILS(syscall(SYS_nanosleep, &bad, nullptr), EINVAL);
    FAILS(syscall(SYS_nanosleep, 8, nullptr), EFAULT);
    const timespec none = {};
    EQ(clock_nanosleep(99, 0, &none, nullptr), EINVAL);
    OK(nanosleep(&none, nullptr));
}

CASE(short_sleep_is_not_held_up_by_a_long_one)
{
    pin(cpu_at(0));
    leave_running([] { nap(3600 * second); });
    in_threads(8, [](int index) {
        const long began = now();
        nap((8 - index) * millisecond);
        AT_LEAST(now() - began, (8 - index) * millisecond);
    });
}

CASE(cpu_clocks_count_work_and_not_sleep)
{
    const long began = now();
    const long process_began = now(CLOCK_PROCESS_CPUTIME_ID);
    const long thread_began = now(CLOCK_THREAD_CPUTIME_ID);
    in_threads(1, [](int) { burn(5 * span); });
    const long own = now(CLOCK_THREAD_CPUTIME_ID) - thread_began;
    AT_LEAST(now(CLOCK_PROCESS_CPUTIME_ID) - process_began, 5 * span + own);
    AT_LEAST(now() - began, 5 * span);
    const long before_sleep = now(CLOCK_THREAD_CPUTIME_ID);
    nap(10 * span);
    WITHIN(now(CLOCK_THREAD_CPUTIME_ID) - before_sleep, 0, 9 * span);
}

CASE(cpu_clock_of_a_thread_that_makes_calls_does_not_outrun_the_wall)
{
    for (int steps : {1'000, 10'000, 100'000}) {
        const long began = now();
        const long thread_began = now(CLOCK_THREAD_CPUTIME_ID);
        while (now(CLOCK_THREAD_CPUTIME_ID) - thread_began < 10 * span)
            for (int i = 0; i < steps; i++)
                asm volatile("");
        AT_LEAST(now() - began, 9 * span); // The clocks have different sources.
    }
}

CASE(cpu_clock_of_another_thread)
{
    clockid_t clock;
    EQ(pthread_getcpuclockid(start([] { spin(); }), &clock), 0);
    AWAIT(now(clock) > 5 * span);
    timespec resolution;
    OK(clock_getres(clock, &resolution));
}

CASE(cpu_clock_of_another_process)
{
    auto* worked = shared<Counter>();
    const pid_t child = spawn([&] {
        burn(10 * span);
        *worked = 1;
        idle();
    });
    clockid_t clock;
    EQ(clock_getcpuclockid(child, &clock), 0);
    AWAIT(*worked);
    AT_LEAST(now(clock), 10 * span);
}

CASE(real_interval_timer) { check_interval_timer(ITIMER_REAL, SIGALRM); }

CASE(virtual_interval_timer) { check_interval_timer(ITIMER_VIRTUAL, SIGVTALRM); }

CASE(profiling_interval_timer) { check_interval_timer(ITIMER_PROF, SIGPROF); }

CASE(process_cpu_timer) { check_cpu_timer(CLOCK_PROCESS_CPUTIME_ID); }

CASE(thread_cpu_timer) { check_cpu_timer(CLOCK_THREAD_CPUTIME_ID); }

CASE(cpu_timer_stands_still_during_sleep)
{
    const timer_t timer = start_timer(CLOCK_THREAD_CPUTIME_ID, by_signal(SIGUSR1), 10 * span);
    nap(12 * span);
    itimerspec left;
    OK(timer_gettime(timer, &left));
    WITHIN(left.it_value.tv_nsec, 1, 10 * span);
}

CASE(profiling_signals_go_to_the_thread_that_works)
{
    static Counter worker, on_worker, elsewhere;
    handle(SIGPROF, [](int) { (gettid() == worker ? on_worker : elsewhere)++; });
    in_threads(1, [](int) {
        // A timer that expires while the handler blocks its signal goes to any other thread. So
        // each shot is armed only when the last one has been handled.
        for (worker = gettid(); on_worker + elsewhere < 30;) {
            const long handled = on_worker + elsewhere;
            const itimerval once = {{}, {0, 5000}};
            OK(setitimer(ITIMER_PROF, &once, nullptr));
            while (on_worker + elsewhere == handled) {
            }
        }
    });
    if (linux_is_at_least(6, 4))
        WITHIN(elsewhere, 0, 10);
}

CASE(a_profiling_timer_counts_the_time_of_calls_once)
{
    count_signal(SIGPROF);
    const long before = now(CLOCK_PROCESS_CPUTIME_ID);
    const itimerval times = {{}, {0, 600'000}};
    OK(setitimer(ITIMER_PROF, &times, nullptr));
    while (!caught[SIGPROF]) {
        getppid();
        for (int turn = 0; turn < 10'000; turn++) {
        }
    }
    AT_LEAST(now(CLOCK_PROCESS_CPUTIME_ID) - before, 500 * millisecond);
}

CASE(fork_clears_timers)
{
    const itimerval hour = {{}, {3600, 0}};
    OK(setitimer(ITIMER_PROF, &hour, nullptr));
    const timer_t timer = start_timer(CLOCK_PROCESS_CPUTIME_ID, by_signal(SIGUSR1), 3600 * second);
    const pid_t child = spawn([&] {
        itimerval interval_timer;
        OK(getitimer(ITIMER_PROF, &interval_timer));
        EQ(interval_timer.it_value.tv_sec, 0);
        FAILS(timer_delete(timer), EINVAL);
    });
    EXITS(child, 0);
}

CASE(cpu_limit_sends_sigxcpu)
{
    count_signal(SIGXCPU);
    set_limit(RLIMIT_CPU, 1);
    spin_until_caught(SIGXCPU);
    AT_LEAST(now(CLOCK_PROCESS_CPUTIME_ID), second / 2);
}

CASE(posix_timer_counts_overruns)
{
    block({SIGUSR1});
    start_timer(CLOCK_MONOTONIC, by_signal(SIGUSR1), millisecond, millisecond);
    nap(span);
    const sigset_t set = set_of({SIGUSR1});
    siginfo_t info;
    EQ(sigwaitinfo(&set, &info), SIGUSR1);
    EQ(info.si_code, SI_TIMER);
    AT_LEAST(info.si_overrun, 10);
}

CASE(posix_timer_starts_a_thread)
{
    static Counter value;
    sigevent event = {{.sival_int = 42}, 0, SIGEV_THREAD};
    event.sigev_notify_function = [](sigval given) { value = given.sival_int; };
    start_timer(CLOCK_REALTIME, event, millisecond);
    AWAIT(value == 42);
}

CASE(timerfd_expires)
{
    const int timer = OK(timerfd_create(CLOCK_MONOTONIC, 0));
    const long end = now() + span;
    const itimerspec times = {{}, as_timespec(end)};
    OK(timerfd_settime(timer, TFD_TIMER_ABSTIME, &times, nullptr));
    uint64_t expirations = 0;
    EQ(read(timer, &expirations, sizeof expirations), sizeof expirations);
    EQ(expirations, 1);
    AT_LEAST(now(), end);
}
