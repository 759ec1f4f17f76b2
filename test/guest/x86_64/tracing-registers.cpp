// What a tracer sees and does on x86-64 alone.
#include "test/guest/behaviour/tracer.h"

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
    cpu::Registers registers = child.registers();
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

CASE(a_call_begins_without_a_result)
{
    const Tracee child = Tracee::of([] { getppid(); });
    child.go_to_call(SYS_getppid);
    EQ(child.registers().rax, -ENOSYS);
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

CASE(registers_that_no_program_could_have_harm_only_the_tracee)
{
    set_limit(RLIMIT_CORE, 0);
    const Tracee child = Tracee::of(trap);
    EQ(child.run(), SIGTRAP);
    cpu::Registers registers = child.registers();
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
