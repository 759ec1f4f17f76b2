// Nothing that a program does with its registers takes it out of ring 3.
#include "test/guest/behaviour/support.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <sys/auxv.h>
#include <ucontext.h>

#define FAULT_OF(instructions)                                                                               \
    fault_of([](void*) { asm volatile(instructions ::: "rax", "rcx", "rdx", "r11"); })

namespace {

constexpr uintptr_t in_kernel = 0xffff'ffff'8100'0000, not_canonical = 0x8000'0000'0000'0000;

void check_has_no_privilege()
{
    EQ(FAULT_OF("cli"), SIGSEGV);
    EQ(FAULT_OF("inb $0x80, %%al"), SIGSEGV);
    EQ(FAULT_OF("mov %%cr3, %%rax"), SIGSEGV);
}

// Returns from a handler through the frame as `forge` has left it.
pid_t return_through(void (*forge)(mcontext_t&))
{
    static void (*edit)(mcontext_t&);
    edit = forge;
    set_limit(RLIMIT_CORE, 0);
    return spawn([] {
        handle(SIGUSR1,
               [](int, siginfo_t*, void* frame) { edit(static_cast<ucontext_t*>(frame)->uc_mcontext); });
        raise(SIGUSR1);
        check_has_no_privilege();
    });
}

} // namespace

CASE(privileged_instructions_fault)
{
    check_has_no_privilege();
    EQ(FAULT_OF("mov $0x10, %%ecx; rdmsr"), SIGSEGV);
    EQ(FAULT_OF("swapgs"), SIGSEGV);
    EQ(FAULT_OF("lidt (%%rsp)"), SIGSEGV);
    EQ(FAULT_OF("invlpg (%%rsp)"), SIGSEGV);
    EQ(FAULT_OF("mov %%dr7, %%rax"), SIGSEGV);
    EQ(FAULT_OF("sysretq"), SIGSEGV);
    EQ(FAULT_OF("mov $0x18, %%eax; mov %%eax, %%ss"), SIGSEGV);
    EQ(syscall(SYS_iopl, 3), -1);
    EQ(syscall(SYS_ioperm, 0x80, 1, 1), -1);
}

CASE(interrupt_gates_are_closed)
{
    constexpr int breakpoint = 3, old_system_call = 0x80;
    char* code = map(page, read_write | PROT_EXEC);
    for (int vector = 0; vector < 256; vector++) {
        if (vector == old_system_call)
            continue;
        const char interrupt[] = {'\xcd', static_cast<char>(vector), '\xc3'};
        void* place = memcpy(code + 4 * vector, interrupt, sizeof interrupt);
        const int signal = fault_of([](void* at) { reinterpret_cast<void (*)()>(at)(); }, place);
        check_equal(HERE(text("int $%d", vector)), signal, vector == breakpoint ? SIGTRAP : SIGSEGV);
    }
}

CASE(forged_code_segment_or_address_kills)
{
    DIES(return_through([](mcontext_t& frame) { frame.gregs[REG_CSGSFS] ^= 0x33 ^ 0x10; }), SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { frame.gregs[REG_RIP] = in_kernel; }), SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { frame.gregs[REG_RIP] = not_canonical; }), SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { frame.gregs[REG_RSP] = in_kernel; }), SIGSEGV);
}

CASE(forged_flags_give_no_io_rights)
{
    constexpr long io_level_3 = 3 << 12, interrupts_on = 1 << 9;
    EXITS(return_through([](mcontext_t& frame) { frame.gregs[REG_EFL] |= io_level_3; }), 0);
    EXITS(return_through([](mcontext_t& frame) { frame.gregs[REG_EFL] &= ~interrupts_on; }), 0);
    EXITS(return_through([](mcontext_t& frame) { frame.gregs[REG_CSGSFS] &= ~3L; }), 0);
}

CASE(forged_vector_state_kills)
{
    DIES(return_through([](mcontext_t& frame) { frame.fpregs = reinterpret_cast<fpregset_t>(in_kernel); }),
         SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { memset(frame.fpregs + 1, 0xff, 64); }), SIGSEGV);
}

CASE(forged_segment_base_misleads_no_kernel)
{
    for (uintptr_t address : {in_kernel, not_canonical}) {
        FAILS(syscall(SYS_arch_prctl, ARCH_SET_GS, address), EPERM);
        FAILS(syscall(SYS_arch_prctl, ARCH_SET_FS, address), EPERM);
        FAILS(syscall(SYS_clone, CLONE_SETTLS | SIGCHLD, 0, 0, 0, address), EPERM);
    }
    if (getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE)
        asm volatile("wrgsbase %0" ::"r"(in_kernel));
    EQ(FAULT_OF("mov %%gs:0, %%rax"), SIGSEGV);
    nap();
    EXITS(spawn(check_has_no_privilege), 0);
}

CASE(odd_flags_and_stacks_at_a_system_call)
{
    constexpr long nested_task = 1 << 14, direction = 1 << 10, alignment_check = 1 << 18;
    for (long flags : {nested_task, direction, alignment_check}) {
        unsigned cpu = ~0U;
        long result = SYS_getcpu;
        asm volatile("pushf; pushf; or %[flags], (%%rsp); popf\n"
                     "xchg %[stack], %%rsp; syscall; xchg %[stack], %%rsp; popf"
                     : "+a"(result)
                     : "D"(&cpu), "S"(0), [flags] "r"(flags), [stack] "r"(in_kernel)
                     : "rcx", "r11", "memory");
        EQ(result, 0);
        WITHIN(cpu, 0, CPU_SETSIZE);
    }
}

// A load of SS holds back the trap until the next instruction has entered the kernel.
CASE(single_step_into_a_system_call)
{
    count_signal(SIGTRAP);
    long result = SYS_getpid;
    asm volatile(
        "pushf; pushf; orq $0x100, (%%rsp); mov %%ss, %%edx; popf; mov %%edx, %%ss; syscall; nop; popf"
        : "+a"(result)::"rcx", "rdx", "r11", "memory");
    EQ(result, getpid());
    AT_LEAST(caught[SIGTRAP], 1);
}

// Linux serves some of these, and the LWK none. Either way the process alone is at stake.
CASE(entries_for_32_bit_programs_harm_nobody_else)
{
    set_limit(RLIMIT_CORE, 0);
    for (const char* entry : {"\xcd\x80", "\x0f\x34", "\x0f\x05"}) // int $0x80, sysenter, syscall
        for (uint64_t code_segment : {0x33, 0x23}) {
            char* code = map(page, read_write | PROT_EXEC, anonymous | MAP_32BIT);
            memset(mempcpy(code, entry, 2), 0xf4, 8); // hlt
            const uint64_t far_pointer = code_segment << 32 | reinterpret_cast<uintptr_t>(code);
            const pid_t child = spawn([&] { asm volatile("ljmpl *%0" ::"m"(far_pointer), "a"(9999)); });
            int status = 0;
            EQ(waitpid(child, &status, 0), child);
            CHECK(WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL);
        }
}
