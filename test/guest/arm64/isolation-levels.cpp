// Nothing that a program does with its registers takes it out of EL0, or shows it another's.
#include "test/guest/arm64/frames.h"
#include "test/guest/arm64/scalable.h"

#define FAULT_OF(instructions) fault_of([](void*) { asm volatile(instructions ::: "x0", "memory"); })

namespace {

constexpr uintptr_t in_kernel = 0xffff'8000'8001'0000;

void check_has_no_privilege()
{
    EQ(FAULT_OF("msr daifset, #2"), SIGILL);
    EQ(FAULT_OF("mrs x0, currentel"), SIGILL);
    EQ(FAULT_OF("mrs x0, ttbr1_el1"), SIGILL);
}

pid_t return_with_state(uint64_t bits)
{
    static uint64_t forged;
    forged = bits;
    return return_through([](mcontext_t& frame) { frame.pstate |= forged; }, check_has_no_privilege);
}

} // namespace

CASE(privileged_instructions_fault)
{
    check_has_no_privilege();
    EQ(FAULT_OF("mrs x0, daif"), SIGILL);
    EQ(FAULT_OF("mrs x0, tpidr_el1"), SIGILL);
    EQ(FAULT_OF("msr vbar_el1, xzr"), SIGILL);
    EQ(FAULT_OF("msr tpidrro_el0, xzr"), SIGILL);
    EQ(FAULT_OF("tlbi vmalle1is"), SIGILL);
    EQ(FAULT_OF("ic ialluis"), SIGILL);
    EQ(FAULT_OF("mov x0, sp; dc ivac, x0"), SIGILL);
    EQ(FAULT_OF("mov x0, sp; at s1e1r, x0"), SIGILL);
    EQ(FAULT_OF("eret"), SIGILL);
    EQ(FAULT_OF("mov x0, #0; hvc #0"), SIGILL);
    EQ(FAULT_OF("mov x0, #0; smc #0"), SIGILL);
}

// A kernel can open each of these to programs, and must not.
CASE(timers_and_counters_are_closed)
{
    EQ(FAULT_OF("msr cntv_ctl_el0, xzr"), SIGILL);
    EQ(FAULT_OF("mrs x0, cntv_cval_el0"), SIGILL);
    EQ(FAULT_OF("mrs x0, cntp_ctl_el0"), SIGILL);
    EQ(FAULT_OF("mrs x0, cntpct_el0"), SIGILL);
    EQ(FAULT_OF("mrs x0, pmccntr_el0"), SIGILL);
    EQ(FAULT_OF("msr pmcr_el0, xzr"), SIGILL);
    EQ(FAULT_OF("mrs x0, s3_3_c13_c0_7"), SIGILL); // SCXTNUM_EL0
}

CASE(a_forged_level_or_mask_kills)
{
    constexpr uint64_t el0h = 1, el1t = 4, el1h = 5, el2h = 9, el3h = 13, aarch32 = 16;
    for (const uint64_t mode : {el0h, el1t, el1h, el2h, el3h, aarch32, aarch32 | 3})
        DIES(return_with_state(mode), SIGSEGV);
    for (const int mask : {6, 7, 8, 9})
        DIES(return_with_state(1 << mask), SIGSEGV);
}

CASE(forged_flags_of_the_kernels_are_dropped)
{
    constexpr int all_interrupts = 13, illegal = 20, step = 21, no_access = 22, access_override = 23;
    for (const int bit : {5, all_interrupts, illegal, step, no_access, access_override, 32, 63})
        EXITS(return_with_state(uint64_t{1} << bit), 0);
}

CASE(a_forged_address_kills)
{
    DIES(return_through([](mcontext_t& frame) { frame.pc = in_kernel; }), SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { frame.pc = cpu::no_address; }), SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { frame.sp = in_kernel; }, check_has_no_privilege), SIGSEGV);
    DIES(spawn([] {
             asm volatile("mov sp, %0; mov x8, %1; svc #0" ::"r"(in_kernel), "i"(SYS_rt_sigreturn) : "x8");
         }),
         SIGSEGV);
}

CASE(odd_pointers_and_stacks_at_a_system_call)
{
    for (const uintptr_t forged : {in_kernel, in_kernel + 3, uintptr_t{0}}) {
        unsigned cpu = ~0U;
        long result = -1;
        asm volatile("mov x9, sp; mrs x10, tpidr_el0; mov sp, %1; msr tpidr_el0, %1\n"
                     "mov x0, %2; mov x1, #0; mov x8, %3; svc #0\n"
                     "mov sp, x9; msr tpidr_el0, x10; mov %0, x0"
                     : "=r"(result)
                     : "r"(forged), "r"(&cpu), "i"(SYS_getcpu)
                     : "x0", "x1", "x8", "x9", "x10", "memory");
        EQ(result, 0);
        WITHIN(cpu, 0, CPU_SETSIZE);
    }
}

// The program has never used SVE, and the other process has used it since the program's last call.
CASE(a_first_use_of_sve_shows_nothing_of_another_process)
{
    need_sve();
    pin(cpu_at(0));
    OK(prctl(PR_SVE_SET_VL, SVE_VL_MAX));
    Counter& loaded = *shared<Counter>();
    const pid_t other = spawn([&] {
        for (;;)
            Scalable(0xbad).run(Scalable::no_call, Counter{1}, &loaded);
    });
    alignas(16) static uint8_t seen[33 * Scalable::longest];
    // clang-format off
    asm volatile(WITH_SVE EACH_VECTOR("movi v\\n\\().2d, #0")
                 "str wzr, [%1]; 1: ldr w0, [%1]; cbz w0, 1b\n"
                 EACH_VECTOR("str z\\n, [%0, #\\n, mul vl]")
                 EACH_PREDICATE("incp x0, p\\n\\().b")
                 "sub x0, x0, #1; str x0, [%0, #32 * 256]"
                 :: "r"(seen), "r"(&loaded) : "x0", CALLEES_VECTORS, "memory");
    // clang-format on
    IS_ZERO(seen, sizeof seen);
    OK(kill(other, SIGKILL));
}
