// The bases of FS and GS.
#include "test/guest/behaviour/support.h"

#include <asm/prctl.h>

namespace {

long word_at_gs()
{
    long word = 0;
    asm volatile("mov %%gs:0, %0" : "=r"(word));
    return word;
}

} // namespace

CASE(segment_base_survives_sharing_a_core)
{
    pin(cpu_at(0));
    Counter arrived = 0;
    in_threads(3, [&](int index) {
        const long mark = index + 100;
        OK(syscall(SYS_arch_prctl, ARCH_SET_GS, &mark));
        // One thread gives way by a call, and the others are preempted.
        for (arrived++; arrived < 3;)
            if (!index)
                sched_yield();
        EQ(word_at_gs(), mark);
    });
}

CASE(new_thread_inherits_segment_base)
{
    const long mark = 55;
    OK(syscall(SYS_arch_prctl, ARCH_SET_GS, &mark));
    in_threads(1, [&](int) {
        EQ(word_at_gs(), mark);
        pthread_t base = 0;
        OK(syscall(SYS_arch_prctl, ARCH_GET_FS, &base));
        EQ(base, pthread_self());
    });
    FAILS(syscall(SYS_arch_prctl, ARCH_GET_FS, 8), EFAULT);
    FAILS(syscall(SYS_arch_prctl, 0x7777, 0), EINVAL);
}
