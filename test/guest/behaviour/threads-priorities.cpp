// How threads share a core.
#include "test/guest/behaviour/support.h"

namespace {

// The percentage of one CPU that a thread gets, after `prepare`, beside an ordinary one.
template <class Prepare> long share_after(Prepare prepare)
{
    pin(cpu_at(0));
    Counter ready, done;
    long used[2] = {};
    in_threads(2, [&](int index) {
        if (index == 0)
            prepare();
        for (ready++; ready < 2;)
            nap(millisecond);
        const long before = now(CLOCK_THREAD_CPUTIME_ID);
        for (const long end = now() + 400 * millisecond; !done;)
            done += now() > end;
        used[index] = now(CLOCK_THREAD_CPUTIME_ID) - before;
    });
    return 100 * used[0] / (used[0] + used[1]);
}

void set_policy(int policy, int priority = 0)
{
    const sched_param wish{priority};
    OK(sched_setscheduler(0, policy, &wish));
}

} // namespace

CASE(a_nice_thread_gets_less)
{
    WITHIN(share_after([] { OK(setpriority(PRIO_PROCESS, 0, 15)); }), 0, 25);
}
CASE(an_idle_thread_gets_less)
{
    WITHIN(share_after([] { set_policy(SCHED_IDLE); }), 0, 25);
}

CASE(a_real_time_thread_gets_more)
{
    need_root();
    WITHIN(share_after([] { set_policy(SCHED_FIFO, 1); }), 75, 100);
}
