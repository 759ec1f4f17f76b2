// What a debugger does with ptrace: registers, steps, breakpoints, and coming and going.
#include "test/guest/behaviour/tracer.h"

#include <linux/futex.h>

namespace {

volatile long watched;

[[gnu::noinline]] void stores(long value) { watched = value; }

void trap() { asm volatile("int3"); }

void debug_register(const Tracee& child, int index, unsigned long value)
{
    OK(ptrace(PTRACE_POKEUSER, child.id, offsetof(user, u_debugreg) + index * sizeof value, value));
}

long debug_status(const Tracee& child)
{
    return ptrace(PTRACE_PEEKUSER, child.id, offsetof(user, u_debugreg[6]), nullptr) & 0x400f;
}

Tracee seize(pid_t id)
{
    OK(ptrace(PTRACE_SEIZE, id, nullptr, nullptr));
    const Tracee thread{id};
    EQ(thread.run(PTRACE_INTERRUPT), at_event(PTRACE_EVENT_STOP));
    return thread;
}

// As a debugger calls a function: it returns to address 0, and the registers are put back.
void call_in(const Tracee& child, void (*function)(long), long argument)
{
    const user_regs_struct before = child.registers();
    user_regs_struct call = before;
    call.rsp = (before.rsp - 256) / 16 * 16 - 8;
    call.rip = reinterpret_cast<uint64_t>(function);
    call.rdi = argument;
    call.orig_rax = -1;
    child.poke(reinterpret_cast<long*>(call.rsp), 0);
    child.set(call);
    EQ(child.run(), SIGSEGV);
    EQ(child.registers().rip, 0);
    child.set(before);
}

} // namespace

CASE(a_tracer_reads_and_changes_registers)
{
    const Tracee child = Tracee::of([] {
        long general = 4711;
        double vector = 1.5;
        asm volatile("movsd %1, %%xmm5; int3; movsd %%xmm5, %1" : "+b"(general), "+m"(vector) : : "xmm5");
        EQ(general, 815);
        CHECK(vector == 2.5);
    });
    EQ(child.run(), SIGTRAP);
    EQ(child.signal().si_code, SI_KERNEL);
    user_regs_struct registers = child.registers();
    EQ(registers.rbx, 4711);
    EQ(registers.orig_rax, -1);
    EQ(registers.fs_base, pthread_self());
    registers.rbx = 815;
    child.set(registers);

    user_fpregs_struct vectors{};
    OK(ptrace(PTRACE_GETFPREGS, child.id, nullptr, &vectors));
    double value = 0;
    memcpy(&value, &vectors.xmm_space[5 * 4], sizeof value);
    CHECK(value == 1.5);
    value = 2.5;
    memcpy(&vectors.xmm_space[5 * 4], &value, sizeof value);
    OK(ptrace(PTRACE_SETFPREGS, child.id, nullptr, &vectors));
    child.finishes();
}

CASE(a_step_is_one_instruction_even_if_that_is_a_call)
{
    const Tracee child = Tracee::of([] {
        for (const long number : {SYS_getpid, SYS_getppid}) {
            long result = number;
            asm volatile("int3; nop; syscall; nop" : "+a"(result) : : "rcx", "r11");
            EQ(result, syscall(number));
        }
    });
    for (int call = 0; call < 2; call++) {
        EQ(child.run(), SIGTRAP);
        const uint64_t start = child.registers().rip;
        for (const int offset : {1, 3, 4}) {
            EQ(child.run(PTRACE_SINGLESTEP), SIGTRAP);
            EQ(child.registers().rip, start + offset);
            EQ(child.registers().eflags & 0x100, 0);
            EQ(child.signal().si_code, offset == 3 ? TRAP_BRKPT : TRAP_TRACE);
        }
    }
    child.finishes();
}

CASE(a_step_with_a_signal_ends_where_its_handler_begins)
{
    static void (*const handler)(int) = [](int) { watched = 1; };
    handle(SIGUSR1, handler);
    const Tracee child = Tracee::of([] {
        raise(SIGUSR1);
        EQ(watched, 1);
    });
    EQ(child.run(), SIGUSR1);
    EQ(child.run(PTRACE_SINGLESTEP, SIGUSR1), SIGTRAP);
    EQ(child.registers().rip, handler);
    child.finishes();
}

CASE(a_breakpoint_in_the_text_strikes_in_the_tracee_alone)
{
    stores(1);
    const Tracee child = Tracee::of([] {
        stores(2);
        trap();
        block({SIGTRAP});
        stores(3);
        EQ(watched, 3);
    });
    EQ(child.run(), SIGTRAP);
    const long code = child.peek(stores);
    child.poke(stores, (code & ~0xff) | 0xcc);
    stores(4);
    EQ(child.run(), SIGTRAP);
    user_regs_struct registers = child.registers();
    EQ(--registers.rip, stores);
    EQ(registers.rdi, 3);
    child.set(registers);
    child.poke(stores, code);
    child.finishes();
}

CASE(debug_registers_watch_a_store_and_an_instruction)
{
    const Tracee child = Tracee::of([] {
        const Pipe pipe;
        pipe.send(9);
        EQ(read(pipe.reader, const_cast<long*>(&watched), 1), 1);
        stores(5);
        EXITS(spawn([] { stores(6); }), 0);
    });
    debug_register(child, 0, reinterpret_cast<uint64_t>(stores));
    debug_register(child, 2, reinterpret_cast<uint64_t>(&watched));
    debug_register(child, 7, 0x0900'0011);
    EQ(child.run(), SIGTRAP);
    EQ(child.signal().si_code, TRAP_HWBKPT);
    EQ(debug_status(child), 1);
    EQ(child.registers().rip, stores);
    EQ(child.run(), SIGTRAP);
    EQ(debug_status(child), 4);
    EQ(child.peek(&watched), 5);
    EQ(child.run(), SIGCHLD);
    child.finishes();
}

CASE(a_fault_stops_once_and_then_kills)
{
    set_limit(RLIMIT_CORE, 0);
    const Tracee child = Tracee::of([] { *static_cast<volatile char*>(map(page, PROT_NONE)) = 1; });
    EQ(child.run(), SIGSEGV);
    EQ(child.run(), SIGSEGV);
    EQ(child.signal().si_code, SEGV_ACCERR);
    child.let(PTRACE_CONT, SIGSEGV);
    DIES(child.id, SIGSEGV);
}

CASE(a_tracer_drops_a_signal_or_gives_another)
{
    count_signal(SIGUSR1);
    count_signal(SIGUSR2);
    const Tracee child = Tracee::of([] {
        raise(SIGUSR1);
        raise(SIGUSR1);
        EQ(caught[SIGUSR1], 0);
        EQ(caught[SIGUSR2], 1);
    });
    EQ(child.run(), SIGUSR1);
    EQ(child.run(), SIGUSR1);
    child.let(PTRACE_CONT, SIGUSR2);
    EXITS(child.id, 0);
}

CASE(a_thread_that_computes_runs_on_after_a_visit)
{
    Counter* const stage = shared<Counter>();
    const pid_t id = spawn([&] {
        const double before = 1.25;
        double after = 0;
        asm volatile("movsd %2, %%xmm7; mov $77, %%r12; movl $1, %1; 1: cmpl $2, %1; jne 1b; movsd %%xmm7, %0"
                     : "=m"(after), "+m"(*stage)
                     : "m"(before)
                     : "r12", "xmm7");
        CHECK(after == before);
    });
    AWAIT(*stage == 1);
    for (int round = 0; round < rounds(); round++) {
        const Tracee child = seize(id);
        EQ(child.registers().r12, 77);
        child.let(PTRACE_DETACH);
    }
    *stage = 2;
    EXITS(id, 0);
}

CASE(a_function_is_called_in_a_thread_that_waits)
{
    const Pipe pipe;
    Counter* const waits = shared<Counter>();
    static long word = 1;
    const pid_t id = spawn([&] {
        *waits = SYS_read;
        EQ(pipe.receive(), 'x');
        EQ(watched, SYS_read);
        *waits = SYS_futex;
        FAILS(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, nullptr), EAGAIN);
        EQ(watched, SYS_futex);
    });
    for (const int number : {SYS_read, SYS_futex}) {
        AWAIT(*waits == number);
        Tracee child = seize(id);
        while (static_cast<long>(child.registers().rax) != -512 ||
               static_cast<int>(child.registers().orig_rax) != number) {
            child.let(PTRACE_CONT);
            nap();
            EQ(child.run(PTRACE_INTERRUPT), at_event(PTRACE_EVENT_STOP));
        }
        call_in(child, stores, number);
        if (number == SYS_futex)
            child.poke(&word, 0);
        child.let(PTRACE_DETACH);
        pipe.send('x');
    }
    EXITS(id, 0);
}

CASE(calls_of_functions_neither_lose_nor_repeat_a_system_call)
{
    Counter* const stage = shared<Counter>();
    const pid_t id = spawn([&] {
        const int file = OK(open("counted", O_CREAT | O_WRONLY, 0600));
        for (long size = 1; *stage != 2; size++) {
            EQ(write(file, "x", 1), 1);
            EQ(lseek(file, 0, SEEK_CUR), size);
            OK(munmap(map(page, PROT_READ, MAP_SHARED | MAP_ANON), page));
            *stage |= size == 1;
        }
    });
    AWAIT(*stage == 1);
    for (int round = 0; round < 20 * rounds(); round++) {
        const Tracee child = seize(id);
        call_in(child, stores, round);
        EQ(child.peek(&watched), round);
        child.let(PTRACE_DETACH);
        nap(round % 4 * millisecond / 2);
    }
    *stage = 2;
    EXITS(id, 0);
}

CASE(a_tracer_that_dies_frees_or_kills_its_tracee)
{
    for (const long option : {0L, long{PTRACE_O_EXITKILL}}) {
        const Pipe pipe;
        const pid_t id = spawn([&] { pipe.receive(); });
        EXITS(spawn([&] {
                  const Tracee child = seize(id);
                  OK(ptrace(PTRACE_SETOPTIONS, id, nullptr, option | PTRACE_O_TRACESYSGOOD));
                  EQ(child.run(PTRACE_SYSCALL), at_call);
              }),
              0);
        pipe.send();
        check_end(HERE("the tracee"), id, option ? SIGKILL : 0);
    }
}

CASE(only_those_trace_whom_linux_allows)
{
    need_root();
    const pid_t owned_by_root = spawn(idle);
    EXITS(spawn([&] {
              drop_privileges();
              FAILS(ptrace(PTRACE_ATTACH, owned_by_root, nullptr, nullptr), EPERM);
              FAILS(ptrace(PTRACE_GETREGS, owned_by_root, nullptr, map(page)), ESRCH);
          }),
          0);
    OK(kill(owned_by_root, SIGKILL));
    DIES(owned_by_root, SIGKILL);
}

CASE(registers_that_no_program_could_have_harm_only_the_tracee)
{
    set_limit(RLIMIT_CORE, 0);
    const Tracee child = Tracee::of(trap);
    EQ(child.run(), SIGTRAP);
    user_regs_struct registers = child.registers();
    registers.eflags = ~0ULL & ~0x100;
    registers.rip = 1ULL << 62;
    child.set(registers);
    ptrace(PTRACE_POKEUSER, child.id, offsetof(user, regs.gs_base),
           1ULL << 50); // Linux may have five levels.
    FAILS(ptrace(PTRACE_POKEUSER, child.id, offsetof(user, u_debugreg), 0xffff'ffff'8000'0000), EINVAL);
    EQ(child.run(), SIGSEGV);
    EQ(child.registers().eflags & 0x3000, 0);
    child.let(PTRACE_CONT, SIGSEGV);
    DIES(child.id, SIGSEGV);
}
