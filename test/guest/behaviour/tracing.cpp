// What a debugger does with ptrace: registers, steps, breakpoints, and coming and going.
#include "test/guest/behaviour/tracer.h"

#include <linux/futex.h>

namespace {

volatile long watched;

[[gnu::noinline]] void stores(long value) { watched = value; }

// As a debugger calls a function: it returns to address 0, and the registers are put back.
void call_in(const Tracee& child, void (*function)(long), long argument)
{
    const cpu::Registers before = child.registers();
    cpu::Registers call = before;
    call.stack() = (call.stack() - 256) / 16 * 16;
    call.instruction() = reinterpret_cast<uint64_t>(function);
    call.first_argument() = argument;
    call.call() = -1;
    call.return_to_zero(child.id);
    child.set(call);
    EQ(child.run(), SIGSEGV);
    EQ(child.registers().instruction(), 0);
    child.set(before);
}

} // namespace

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
    EQ(child.registers().instruction(), handler);
    child.finishes();
}

CASE(a_breakpoint_in_the_text_strikes_in_the_tracee_alone)
{
    stores(1);
    const Tracee child = Tracee::of([] {
        stores(2);
        raise(SIGTRAP);
        block({SIGTRAP});
        stores(3);
        EQ(watched, 3);
    });
    EQ(child.run(), SIGTRAP);
    const long code = child.peek(stores);
    long with_breakpoint = code;
    memcpy(&with_breakpoint, &cpu::breakpoint, sizeof cpu::breakpoint);
    child.poke(stores, with_breakpoint);
    stores(4);
    EQ(child.run(), SIGTRAP);
    cpu::Registers registers = child.registers();
    registers.instruction() -= cpu::advance_of_breakpoint;
    EQ(registers.instruction(), stores);
    EQ(registers.first_argument(), 3);
    child.set(registers);
    child.poke(stores, code);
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
    const pid_t id = spawn([&] { CHECK(cpu::hold(77, 1.25, *stage) == 1.25); });
    AWAIT(*stage == 1);
    for (int round = 0; round < rounds(); round++) {
        const Tracee child = Tracee::seize(id);
        EQ(child.registers().held(), 77);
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
        Tracee child = Tracee::seize(id);
        while (!child.registers().waits_in(number)) {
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
        const Tracee child = Tracee::seize(id);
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
                  const Tracee child = Tracee::seize(id);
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
              FAILS(ptrace(PTRACE_GETSIGINFO, owned_by_root, nullptr, map(page)), ESRCH);
          }),
          0);
    OK(kill(owned_by_root, SIGKILL));
    DIES(owned_by_root, SIGKILL);
}
