// Faults, frames and signal stacks.
#include "test/guest/this/vectors.h"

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
    EQ(fault_of(run_code, memory), SIGSEGV);
    EQ(last_signal.si_code, SEGV_ACCERR);
    EQ(read_fault(nullptr), SIGSEGV);
    EQ(last_signal.si_code, SEGV_MAPERR);
}

CASE(blocked_or_ignored_fault_kills)
{
    set_limit(RLIMIT_CORE, 0);
    const pid_t blocker = spawn([] {
        count_signal(SIGILL);
        block({SIGILL});
        cpu::run_undefined_instruction();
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
    handle(SIGSEGV, [](int) { OK(mprotect(memory, page, read_write)); });
    memory[9] = 42;
    EQ(memory[9], 42);
}

CASE(vector_registers_survive_handlers)
{
    handle(SIGUSR1, [](int) {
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
    EQ(fault_of([](void*) { cpu::push_for_ever(); }), SIGSEGV);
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
    handle(SIGUSR1, [](int, siginfo_t*, void* frame) { cpu::program_counter(frame) = cpu::no_address; });
    handle(SIGSEGV, [](int, siginfo_t*, void* frame) {
        _exit(cpu::program_counter(frame) == cpu::no_address ? 3 : 4);
    });
    EXITS(spawn([] { raise(SIGUSR1); }), 3);
}
