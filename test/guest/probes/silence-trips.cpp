// Counts the requests that Linux gets for work which should need none.
#include "test/guest/probes/counters.h"

#include <csetjmp>
#include <sys/random.h>
#include <sys/times.h>

namespace {

// The first round may have to fetch pages of the C library. A sibling that has handled its signal may still
// be fetching the way back, which on arm64 is in the vDSO, so there is a second.
template <class Work> long trips_for(Work work)
{
    for (int round = 0; round < 2; round++)
        work(), core_counters();
    const long before = core_counters().trips;
    for (int round = 0; round < 100; round++)
        work();
    return core_counters().trips - before;
}

} // namespace

CASE(masks_and_own_signals_take_no_trip)
{
    pin(cpu_at(0));
    count_signal(SIGUSR1);
    count_signal(SIGRTMIN);
    EQ(trips_for([] {
           sigjmp_buf place;
           if (sigsetjmp(place, true) == 0) {
               block({SIGUSR1, SIGTERM});
               raise(SIGUSR1);
               siglongjmp(place, 1);
           }
           raise(SIGRTMIN);
       }),
       0);
    EQ(caught[SIGUSR1] + caught[SIGRTMIN], 204);
}

CASE(a_fault_with_a_handler_takes_no_trip)
{
    pin(cpu_at(0));
    static sigjmp_buf place;
    handle(SIGSEGV, [](int) { siglongjmp(place, 1); });
    char* forbidden = map(page, PROT_NONE);
    EQ(trips_for([=] {
           if (sigsetjmp(place, true) == 0)
               fail(HERE("a load"), "gives %d", *forbidden);
       }),
       0);
}

CASE(a_signal_to_a_sibling_takes_no_trip)
{
    need_two_cpus();
    static Counter tid_of_sibling;
    count_signal(SIGUSR1);
    block({SIGUSR1});
    const pthread_t sibling = start([] {
        pin(cpu_at(1));
        const sigset_t none = set_of({});
        tid_of_sibling = gettid();
        EQ(trips_for([&] { FAILS(sigsuspend(&none), EINTR); }), 0);
    });
    pin(cpu_at(0));
    AWAIT(tid_of_sibling);
    const auto send = [] {
        const int seen = caught[SIGUSR1];
        EQ(syscall(SYS_tgkill, getpid(), tid_of_sibling.load(), SIGUSR1), 0);
        while (caught[SIGUSR1] == seen)
            nap(millisecond / 10);
    };
    nap(100 * millisecond);
    EQ(trips_for(send), 0);
    join(sibling);
}

CASE(ids_clocks_and_random_bytes_take_no_trip)
{
    pin(cpu_at(0));
    EQ(trips_for([] {
           uid_t ids[3];
           rusage usage;
           tms ticks;
           EQ(getuid() + getgid(), geteuid() + getegid());
           OK(getresuid(&ids[0], &ids[1], &ids[2]));
           OK(getrandom(ids, sizeof ids, 0));
           OK(getrusage(RUSAGE_SELF, &usage));
           times(&ticks);
           AT_LEAST(now(CLOCK_PROCESS_CPUTIME_ID) + now(CLOCK_THREAD_CPUTIME_ID), 1);
       }),
       0);
}

CASE(an_ignored_or_blocked_signal_interrupts_no_core)
{
    Counter& stage = *shared<Counter>();
    need_two_cpus();
    const pid_t child = spawn([&] {
        pin(cpu_at(1));
        stage = 0;
        count_signal(SIGUSR1);
        core_counters();
        nap(100 * millisecond);
        block({SIGUSR1});
        const long before = core_counters().interrupts;
        for (stage = 1; stage != 2;)
            ;
        EQ(core_counters().interrupts, before);
    });
    pin(cpu_at(0));
    AWAIT(stage == 1);
    for (const int signal : {SIGWINCH, SIGUSR1, SIGCHLD}) {
        OK(kill(child, signal));
        nap(30 * millisecond);
    }
    stage = 2;
    EXITS(child, 0);
}
