#include "test/guest/behaviour/support.h"

CASE(the_cycle_counter_can_be_forbidden_to_one_thread)
{
    const auto read_counter = [](void*) { cpu::read_cycle_counter(); };
    if (!cpu::can_forbid_the_counter_before_6_12 && !linux_is_at_least(6, 12))
        return FAILS(prctl(PR_SET_TSC, PR_TSC_SIGSEGV), EINVAL);
    pin(cpu_at(0));
    in_threads(1, [&](int) {
        OK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
        EQ(fault_of(read_counter), SIGSEGV);
        int mode = 0;
        OK(prctl(PR_GET_TSC, &mode));
        EQ(mode, PR_TSC_SIGSEGV);
        in_threads(1, [&](int) { EQ(fault_of(read_counter), SIGSEGV); });
    });
    EQ(fault_of(read_counter), 0);
}
