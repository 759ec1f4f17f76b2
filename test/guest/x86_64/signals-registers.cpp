// The processor's exceptions, and the registers in a frame.
#include "test/guest/behaviour/support.h"

#include <cfenv>

namespace {

mcontext_t& machine(void* context) { return static_cast<ucontext_t*>(context)->uc_mcontext; }

} // namespace

CASE(instruction_faults)
{
    EQ(fault_of([](void*) { asm volatile("ud2"); }), SIGILL);
    EQ(last_signal.si_code, ILL_ILLOPN);
    EQ(fault_of([](void*) { asm volatile("xor %%ecx, %%ecx; div %%ecx" ::: "rax", "rcx", "rdx"); }), SIGFPE);
    EQ(last_signal.si_code, FPE_INTDIV);
    EQ(fault_of([](void*) { asm volatile("int3"); }), SIGTRAP);
    EQ(last_signal.si_code, SI_KERNEL);
    EQ(fault_of([](void*) { asm volatile("hlt"); }), SIGSEGV);
    EQ(last_signal.si_code, SI_KERNEL);
    EQ(fault_of([](void*) { asm volatile("pushf; orq $0x100, (%rsp); popf; nop; nop"); }), SIGTRAP);
    EQ(last_signal.si_code, TRAP_TRACE);
}

CASE(unmasked_x87_exception)
{
    const auto divide = [](void*) {
        feenableexcept(FE_DIVBYZERO);
        asm volatile("fld1; fldz; fdivrp; fwait");
    };
    EQ(fault_of(divide), SIGFPE);
    EQ(last_signal.si_code, FPE_FLTDIV);
}

CASE(frame_describes_a_page_fault)
{
    static char* memory = map(page, PROT_READ);
    handle(SIGSEGV, [](int, siginfo_t*, void* context) {
        constexpr int page_fault = 14, by_user_write = 6;
        EQ(machine(context).gregs[REG_TRAPNO], page_fault);
        EQ(machine(context).gregs[REG_ERR] & by_user_write, by_user_write);
        EQ(machine(context).gregs[REG_CR2], memory + 9);
        OK(mprotect(memory, page, read_write));
    });
    memory[9] = 42;
}

CASE(frame_has_the_extended_state)
{
    handle(SIGUSR1, [](int, siginfo_t*, void* context) {
        const auto* state = reinterpret_cast<const char*>(machine(context).fpregs);
        constexpr int software_bytes = 464;
        EQ(*reinterpret_cast<const uint32_t*>(state + software_bytes), FP_XSTATE_MAGIC1);
        caught[SIGUSR1]++;
    });
    raise(SIGUSR1);
    EQ(caught[SIGUSR1], 1);
}

CASE(handler_edits_registers_and_mask)
{
    handle(SIGILL, [](int, siginfo_t*, void* context) {
        greg_t* registers = machine(context).gregs;
        EQ(registers[REG_RCX], 11);
        registers[REG_RIP] += 2;
        registers[REG_RCX] = 22;
        registers[REG_R11] = 33;
        machine(context).fpregs->_xmm[5].element[0] = 44;
        sigaddset(&static_cast<ucontext_t*>(context)->uc_sigmask, SIGHUP);
    });
    long rcx = 11;
    long r11 = 0;
    int xmm5 = 0;
    asm volatile("pcmpeqd %%xmm5, %%xmm5; ud2; mov %%r11, %1; movd %%xmm5, %2"
                 : "+c"(rcx), "=r"(r11), "=r"(xmm5)::"r11", "xmm5");
    EQ(rcx, 22);
    EQ(r11, 33);
    EQ(xmm5, 44);
    CHECK(is_blocked(SIGHUP));
}

CASE(frame_spares_the_red_zone_and_clears_direction)
{
    handle(SIGTRAP, [](int) {
        constexpr long direction_flag = 1 << 10;
        EQ(__builtin_ia32_readeflags_u64() & direction_flag, 0);
        EQ(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) % 16, 0);
    });
    long kept = 0;
    asm volatile("movq $77, -128(%%rsp); std; int3; cld; mov -128(%%rsp), %0" : "=r"(kept));
    EQ(kept, 77);
}

CASE(handler_gets_fresh_floating_point_state)
{
    handle(SIGUSR1, [](int) {
        EQ(fegetround(), FE_TONEAREST);
        EQ(__builtin_ia32_stmxcsr(), 0x1f80);
        fesetround(FE_DOWNWARD);
    });
    fesetround(FE_UPWARD);
    const unsigned control = __builtin_ia32_stmxcsr();
    raise(SIGUSR1);
    EQ(fegetround(), FE_UPWARD);
    EQ(__builtin_ia32_stmxcsr(), control);
}
