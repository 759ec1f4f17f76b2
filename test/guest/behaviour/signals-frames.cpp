// Faults, signal stacks, and the registers in a frame.
#include "test/guest/behaviour/vectors.h"

#include <cfenv>
#include <ucontext.h>

namespace {

constexpr size_t stack_size = 64 * KiB;
constexpr int auto_disarm = INT32_MIN; // SS_AUTODISARM

char* install_signal_stack(int flags = 0)
{
    const stack_t stack = {map(stack_size), flags, stack_size};
    OK(sigaltstack(&stack, nullptr));
    return static_cast<char*>(stack.ss_sp);
}

stack_t signal_stack()
{
    stack_t stack;
    OK(sigaltstack(nullptr, &stack));
    return stack;
}

mcontext_t& machine(void* context) { return static_cast<ucontext_t*>(context)->uc_mcontext; }

void jump_to(void* code) { reinterpret_cast<void (*)()>(code)(); }

} // namespace

CASE(page_faults_give_code_and_address)
{
    char* memory = map(3 * page, PROT_READ);
    OK(munmap(memory + page, page));
    EQ(read_fault(memory + page + 5), SIGSEGV);
    EQ(last_signal.si_code, SEGV_MAPERR);
    EQ(last_signal.si_addr, memory + page + 5);
    EQ(write_fault(memory + 7), SIGSEGV);
    EQ(last_signal.si_code, SEGV_ACCERR);
    EQ(last_signal.si_addr, memory + 7);
    EQ(fault_of(jump_to, memory), SIGSEGV);
    EQ(last_signal.si_code, SEGV_ACCERR);
    EQ(read_fault(nullptr), SIGSEGV);
    EQ(last_signal.si_code, SEGV_MAPERR);
}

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

CASE(blocked_or_ignored_fault_kills)
{
    set_limit(RLIMIT_CORE, 0);
    const pid_t blocker = spawn([] {
        count_signal(SIGILL);
        block({SIGILL});
        asm volatile("ud2");
    });
    DIES(blocker, SIGILL);
    const pid_t ignorer = spawn([] {
        handle(SIGSEGV, SIG_IGN);
        *map(page, PROT_NONE) = 1;
    });
    DIES(ignorer, SIGSEGV);
}

CASE(handler_mends_a_fault_and_the_store_is_retried)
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
    EQ(memory[9], 42);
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

CASE(vector_registers_survive_handlers)
{
    handle(SIGUSR1, [](int, siginfo_t*, void* context) {
        const auto* state = reinterpret_cast<const char*>(machine(context).fpregs);
        constexpr int software_bytes = 464;
        EQ(*reinterpret_cast<const uint32_t*>(state + software_bytes), FP_XSTATE_MAGIC1);
        spoil_vectors();
        caught[SIGUSR1]++;
    });
    Counter stop = 0;
    const pthread_t holder = start([&] { hold_vectors(1000, stop); });
    for (int round = 1; round <= 4 * rounds(); round++) {
        pthread_kill(holder, SIGUSR1);
        AWAIT(caught[SIGUSR1] == round);
    }
    stop = 1;
    join(holder);
}

CASE(handler_runs_on_the_signal_stack)
{
    EQ(signal_stack().ss_flags, SS_DISABLE);
    static char* stack = install_signal_stack();
    const auto inspect = [](int, siginfo_t*, void* context) {
        WITHIN(__builtin_frame_address(0), stack, stack + stack_size);
        EQ(static_cast<ucontext_t*>(context)->uc_stack.ss_sp, stack);
        const stack_t current = signal_stack();
        EQ(current.ss_flags, SS_ONSTACK);
        const stack_t off = {nullptr, SS_DISABLE, 0};
        FAILS(sigaltstack(&off, nullptr), EPERM);
        caught[SIGUSR1]++;
    };
    handle(SIGUSR1, inspect, SA_ONSTACK);
    raise(SIGUSR1);
    EQ(caught[SIGUSR1], 1);
    EQ(signal_stack().ss_flags, 0);
    in_threads(1, [](int) { EQ(signal_stack().ss_flags, SS_DISABLE); });
    EXITS(spawn([] { EQ(signal_stack().ss_sp, stack); }), 0);
}

CASE(bad_signal_stacks_are_refused)
{
    const stack_t tiny = {map(page), 0, 100};
    FAILS(sigaltstack(&tiny, nullptr), ENOMEM);
    const stack_t odd = {map(stack_size), 64, stack_size};
    FAILS(sigaltstack(&odd, nullptr), EINVAL);
}

CASE(signal_stack_disarms_itself)
{
    char* stack = install_signal_stack(auto_disarm);
    handle(
        SIGUSR1, [](int) { caught[SIGUSR1] = signal_stack().ss_flags; }, SA_ONSTACK);
    raise(SIGUSR1);
    EQ(caught[SIGUSR1], SS_DISABLE);
    EQ(signal_stack().ss_sp, stack);
}

CASE(stack_overflow_is_caught_on_the_signal_stack)
{
    set_limit(RLIMIT_STACK, MiB);
    install_signal_stack();
    EQ(fault_of([](void*) { asm volatile("1: push %rax; jmp 1b"); }), SIGSEGV);
}

CASE(a_frame_that_cannot_be_written_leaves_the_mask_as_it_was)
{
    const stack_t closed{map(MiB, PROT_NONE), 0, MiB};
    OK(sigaltstack(&closed, nullptr));
    struct sigaction action {};
    action.sa_handler = [](int) { abort(); };
    action.sa_flags = SA_ONSTACK;
    action.sa_mask = set_of({SIGSEGV, SIGUSR2});
    OK(sigaction(SIGUSR1, &action, nullptr));
    count_signal(SIGSEGV);
    raise(SIGUSR1);
    EQ(caught[SIGSEGV], 1);
    CHECK(!is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
}

CASE(signal_with_no_room_for_a_frame_kills)
{
    set_limit(RLIMIT_CORE, 0);
    const pid_t child = spawn([] {
        OK(munmap(install_signal_stack(), stack_size));
        count_signal(SIGUSR1, SA_ONSTACK);
        raise(SIGUSR1);
    });
    DIES(child, SIGSEGV);
}

CASE(a_return_to_no_address_faults_there)
{
    constexpr greg_t not_canonical = greg_t{1} << 60;
    handle(SIGUSR1, [](int, siginfo_t*, void* frame) {
        static_cast<ucontext_t*>(frame)->uc_mcontext.gregs[REG_RIP] = not_canonical;
    });
    handle(SIGSEGV, [](int, siginfo_t*, void* frame) {
        _exit(static_cast<ucontext_t*>(frame)->uc_mcontext.gregs[REG_RIP] == not_canonical ? 3 : 4);
    });
    EXITS(spawn([] { raise(SIGUSR1); }), 3);
}
