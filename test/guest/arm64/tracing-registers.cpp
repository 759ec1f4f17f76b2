// What a tracer sees and does on arm64 alone.
#include <asm/ptrace.h>

#include "test/guest/arm64/scalable.h"
#include "test/guest/behaviour/tracer.h"

namespace {

constexpr uint64_t condition_flags = 0xf000'0000, masks_and_mode = 0x3df;

alignas(8) volatile long watched[2];

[[gnu::noinline]] void stores(long value) { watched[1] = value; }

void trap() { asm volatile("brk #0"); }

void pass_trap(const Tracee& child)
{
    cpu::Registers registers = child.registers();
    registers.pc += 4;
    child.set(registers);
}

enum Access : uint8_t { Runs, Loads, Stores };

// Uses the last slot, and returns how many there are.
unsigned set_slot(const Tracee& child, const volatile void* address, Access access, unsigned bytes)
{
    const int kind = access == Runs ? NT_ARM_HW_BREAK : NT_ARM_HW_WATCH;
    const unsigned count = get_set<user_hwdebug_state>(child.id, kind).dbg_info & 0xff;
    user_hwdebug_state slots{};
    slots.dbg_regs[count - 1].addr = reinterpret_cast<uint64_t>(address);
    slots.dbg_regs[count - 1].ctrl = bytes != 0 ? ((1U << bytes) - 1) << 5 | access << 3 | 0b101 : 0;
    OK(move_set(PTRACE_SETREGSET, child.id, kind, &slots,
                offsetof(user_hwdebug_state, dbg_regs) + count * sizeof *slots.dbg_regs));
    return count;
}

struct ScalableSet {
    user_sve_header header;
    alignas(16) uint8_t bytes[sizeof(Scalable::bytes) + 32];
};

void put_scalable(const Tracee& child, const ScalableSet& set)
{
    OK(move_set(PTRACE_SETREGSET, child.id, NT_ARM_SVE, &set, set.header.size));
}

// Returns the next shorter one, or 0.
size_t use_length_below(size_t limit)
{
    return limit > 16 ? OK(prctl(PR_SVE_SET_VL, limit - 16, 0, 0, 0)) & PR_SVE_VL_LEN_MASK : 0;
}

} // namespace

CASE(a_tracer_reads_and_changes_registers)
{
    static thread_local int own = 1;
    const Tracee child = Tracee::of([] {
        long general = 4711, flags = 0;
        double vector = 1.5;
        asm volatile("ldr d5, %1; mov x20, %0; cmp xzr, xzr; brk #0; mrs %2, nzcv; mov %0, x20; str d5, %1"
                     : "+r"(general), "+m"(vector), "=r"(flags)
                     :
                     : "x20", "v5", "cc");
        EQ(general, 815);
        EQ(flags, 0x9000'0000);
        CHECK(vector == 2.5);
        EQ(cpu::float_control(), 1 << 22);
        EQ(own, 1);
    });
    EQ(child.run(), SIGTRAP);
    cpu::Registers registers = child.registers();
    EQ(child.signal().si_code, TRAP_BRKPT);
    EQ(child.signal().si_addr, registers.pc);
    EQ(registers.regs[20], 4711);
    EQ(registers.call(), -1);
    EQ(registers.pstate & condition_flags, 0x6000'0000);
    EQ(get_set<uint64_t>(child.id, NT_ARM_TLS), READ_REGISTER("tpidr_el0"));
    registers.regs[20] = 815;
    registers.pstate ^= condition_flags;
    registers.pc += 4;
    child.set(registers);

    auto vectors = get_set<user_fpsimd_state>(child.id, NT_PRFPREG);
    double value = 0;
    memcpy(&value, &vectors.vregs[5], sizeof value);
    CHECK(value == 1.5);
    value = 2.5;
    memcpy(&vectors.vregs[5], &value, sizeof value);
    vectors.fpcr = 1 << 22;
    put_set(child.id, NT_PRFPREG, vectors);
    child.finishes();
}

CASE(a_tracer_changes_the_thread_pointer)
{
    const Tracee child = Tracee::of([] {
        uint64_t seen = 0;
        asm volatile("mrs x9, tpidr_el0; brk #0; mrs %0, tpidr_el0; msr tpidr_el0, x9" : "=r"(seen) : : "x9");
        EQ(seen, 4711);
    });
    EQ(child.run(), SIGTRAP);
    put_set(child.id, NT_ARM_TLS, uint64_t{4711});
    pass_trap(child);
    child.finishes();
}

CASE(x7_tells_the_end_of_a_call_and_keeps_its_value)
{
    const Tracee child = Tracee::of([] {
        for (const long number : {SYS_getpid, SYS_getppid}) {
            long kept = 0;
            asm volatile("mov x0, #5; mov x7, #77; mov x8, %1; svc #0; mov %0, x7"
                         : "=r"(kept)
                         : "r"(number)
                         : "x0", "x7", "x8");
            EQ(kept, 77);
        }
    });
    for (const long number : {SYS_getpid, SYS_getppid}) {
        child.go_to_call(number);
        cpu::Registers registers = child.registers();
        EQ(registers.regs[0], 5);
        EQ(registers.regs[7], 0);
        registers.regs[7] = 9;
        child.set(registers);
        child.ends();
        EQ(child.registers().regs[7], 1);
        EQ(child.registers().call(), number);
    }
    child.finishes();
}

CASE(a_call_has_the_first_argument_that_a_tracer_gives_it)
{
    const Tracee child = Tracee::of([] {
        EQ(close(-1), 0);
        FAILS(fcntl(0, F_GETFD), EBADF);
        FAILS(munmap(map(page), page), EINVAL);
    });
    for (const auto& [number, argument] : {std::pair{SYS_close, 0}, {SYS_munmap, 1}}) {
        child.go_to_call(number);
        cpu::Registers registers = child.registers();
        registers.regs[0] = argument;
        child.set(registers);
        child.ends();
    }
    child.finishes();
}

CASE(a_signal_stops_a_waiting_thread_at_its_svc)
{
    const Pipe pipe;
    for (const int flags : {0, SA_RESTART}) {
        count_signal(SIGUSR1, flags);
        const Tracee child = Tracee::of([&] {
            char byte = 0;
            EQ(read(pipe.reader, &byte, 1), flags != 0 ? 1 : -1);
            EQ(caught[SIGUSR1], 1);
        });
        child.go_to_call(SYS_read);
        const uint64_t after_call = child.registers().pc;
        child.let(PTRACE_CONT);
        child.await_sleep();
        OK(kill(child.id, SIGUSR1));
        EQ(child.next_stop(), SIGUSR1);
        cpu::Registers registers = child.registers();
        CHECK(registers.waits_in(SYS_read));
        EQ(registers.pc, after_call - 4);
        EQ(registers.regs[0], pipe.reader);
        registers.regs[9]++;
        child.set(registers);
        if (flags != 0)
            pipe.send();
        child.let(PTRACE_CONT, SIGUSR1);
        EXITS(child.id, 0);
    }
}

// The kernel runs the MRS in the processor's place.
CASE(a_step_is_one_instruction_even_if_that_is_a_call)
{
    const Tracee child = Tracee::of([] {
        for (const long number : {SYS_getpid, SYS_getppid}) {
            long result = 0;
            asm volatile("brk #0; mov x8, %1; svc #0; mov %0, x0; mrs x0, midr_el1; ldr x0, [%2]; nop"
                         : "=&r"(result)
                         : "r"(number), "r"(map(page, PROT_READ, MAP_SHARED | MAP_ANON))
                         : "x0", "x8");
            EQ(result, syscall(number));
        }
    });
    for (int call = 0; call < 2; call++) {
        EQ(child.run(), SIGTRAP);
        pass_trap(child);
        const uint64_t start = child.registers().pc;
        for (int step = 1; step <= 6; step++) {
            EQ(child.run(PTRACE_SINGLESTEP), SIGTRAP);
            // Linux reports the end of a call twice.
            if (step == 3 && child.registers().pc == start + 8 && !on_lwk())
                EQ(child.run(PTRACE_SINGLESTEP), SIGTRAP);
            EQ(child.registers().pc - start, 4 * step);
            EQ(child.signal().si_code, step == 2 ? int{SI_USER} : TRAP_TRACE);
        }
    }
    child.finishes();
}

CASE(debug_registers_watch_an_instruction_a_store_and_a_load)
{
    const Tracee child = Tracee::of([] {
        const Pipe pipe;
        pipe.send(9);
        EQ(read(pipe.reader, const_cast<long*>(&watched[1]), 1), 1);
        watched[0] = 1;
        stores(5);
        EXITS(spawn([] { stores(watched[1]); }), 0);
        stores(6);
        EQ(watched[1], 6);
    });
    AT_LEAST(set_slot(child, reinterpret_cast<void*>(stores), Runs, 4), 2);
    AT_LEAST(set_slot(child, &watched[1], Stores, 8), 2);
    EQ(child.run(), SIGTRAP);
    EQ(child.signal().si_code, TRAP_HWBKPT);
    EQ(child.signal().si_addr, stores);
    EQ(child.registers().pc, stores);

    // Each strikes before its instruction, and again until it is taken away.
    set_slot(child, nullptr, Runs, 0);
    for (int round = 0; round < 2; round++) {
        EQ(child.run(), SIGTRAP);
        EQ(child.signal().si_code, TRAP_HWBKPT);
        EQ(child.signal().si_addr, &watched[1]);
        EQ(child.peek(&watched[1]), 9);
    }
    set_slot(child, &watched[1], Loads, 8);
    EQ(child.run(), SIGCHLD);
    EQ(child.run(), SIGTRAP);
    EQ(child.peek(&watched[1]), 6);
    set_slot(child, nullptr, Loads, 0);
    child.finishes();
}

CASE(the_kernel_is_not_caught_by_a_watchpoint)
{
    alignas(8) static char name[] = "/proc/self/status", target[64];
    const Tracee child = Tracee::of([] {
        OK(open(name, O_RDONLY));
        OK(syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", target, sizeof target));
        OK(syscall(SYS_getrandom, target, 8, 0));
    });
    set_slot(child, name, Loads, 8);
    child.go_to_call(SYS_readlinkat);
    set_slot(child, target, Stores, 8);
    child.finishes();
}

CASE(a_tracer_reads_and_changes_scalable_vectors_of_each_length)
{
    need_sve();
    for (size_t length = Scalable::longest + 16; (length = use_length_below(length)) != 0;) {
        Scalable given(1), changed(2);
        const Tracee child = Tracee::of([&] {
            given.run(Scalable::breakpoint);
            EQ(memcmp(given.bytes, changed.bytes, given.size()), 0);
        });
        EQ(child.run(), SIGTRAP);
        auto set = get_set<ScalableSet>(child.id, NT_ARM_SVE);
        EQ(set.header.vl, length);
        EQ(set.header.flags & SVE_PT_REGS_MASK, SVE_PT_REGS_SVE);
        EQ(memcmp(set.bytes, given.bytes, given.size()), 0);
        const auto low_ends = get_set<user_fpsimd_state>(child.id, NT_PRFPREG);
        EQ(memcmp(&low_ends.vregs[31], given.vector(31), 16), 0);
        memcpy(set.bytes, changed.bytes, changed.size());
        put_scalable(child, set);
        pass_trap(child);
        child.finishes();
    }
}

CASE(a_tracer_changes_the_vector_length)
{
    need_sve();
    for (const uint16_t length : {16, 256}) {
        Counter* const granted = shared<Counter>();
        const Tracee child = Tracee::of([&] {
            uint64_t low = 0;
            asm volatile("mov x9, #4711; fmov d5, x9; brk #0; fmov %0, d5" : "=r"(low) : : "x9", "v5");
            EQ(low, 4711);
            EQ(vector_length(), granted->load());
            EQ(prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK, granted->load());
        });
        EQ(child.run(), SIGTRAP);
        const auto vectors = get_set<user_fpsimd_state>(child.id, NT_PRFPREG);
        ScalableSet set{{.size = sizeof(user_sve_header) + sizeof vectors, .vl = length}};
        memcpy(set.bytes, &vectors, sizeof vectors);
        put_scalable(child, set);
        *granted = get_set<ScalableSet>(child.id, NT_ARM_SVE).header.vl;
        pass_trap(child);
        child.finishes();
    }
}

CASE(scalable_vectors_outlast_a_visit)
{
    need_sve();
    Counter *const loaded = shared<Counter>(), *const stop = shared<Counter>();
    Scalable given(3);
    const pid_t id = spawn([&] {
        Scalable kept = given;
        kept.run(Scalable::no_call, *stop, loaded);
        EQ(memcmp(kept.bytes, given.bytes, given.size()), 0);
    });
    AWAIT(*loaded);
    for (int round = 0; round < rounds(); round++) {
        const Tracee child = Tracee::seize(id);
        EQ(memcmp(get_set<ScalableSet>(id, NT_ARM_SVE).bytes, given.bytes, given.size()), 0);
        child.let(PTRACE_DETACH);
    }
    *stop = 1;
    EXITS(id, 0);
}

CASE(a_tracer_knows_the_bits_and_sets_the_keys_of_signatures)
{
    if (!(getauxval(AT_HWCAP) & HWCAP_PACA))
        skip("the CPU does not sign pointers");
    const auto sign = [] {
        uint64_t pointer = 0x1000;
        asm volatile("mov x17, %0; mov x16, #7; pacia1716; mov %0, x17" : "+r"(pointer) : : "x16", "x17");
        return pointer;
    };
    const uint64_t before = sign();
    const Tracee child = Tracee::of([&] {
        for (int round = 0; round < 4; round++) {
            watched[0] = static_cast<long>(sign());
            trap();
        }
        _exit(0); // Its return addresses have been signed with the first keys.
    });
    const auto next_signature = [&] {
        EQ(child.run(), SIGTRAP);
        pass_trap(child);
        return static_cast<uint64_t>(child.peek(&watched[0]));
    };
    EQ(next_signature(), before);
    EQ(before & ~get_set<user_pac_mask>(child.id, NT_ARM_PAC_MASK).insn_mask, 0x1000);

    // Two keys may give the same few bits, so a second tracee shows that the new one was in force.
    auto keys = get_set<user_pac_address_keys>(child.id, NT_ARM_PACA_KEYS);
    const auto first_keys = keys;
    keys.apiakey = 4711;
    put_set(child.id, NT_ARM_PACA_KEYS, keys);
    const uint64_t with_known_key = next_signature();
    put_set(child.id, NT_ARM_PACA_KEYS, first_keys);
    EQ(next_signature(), before);
    put_set(child.id, NT_ARM_PAC_ENABLED_KEYS, long{0});
    EQ(next_signature(), 0x1000);
    child.finishes();

    const Tracee other = Tracee::of([&] {
        OK(prctl(PR_PAC_RESET_KEYS, PR_PAC_APIAKEY, 0, 0, 0));
        trap();
        _exit(sign() != with_known_key);
    });
    EQ(other.run(), SIGTRAP);
    put_set(other.id, NT_ARM_PACA_KEYS, keys);
    pass_trap(other);
    other.finishes();
}

CASE(registers_that_no_program_could_have_harm_only_the_tracee)
{
    set_limit(RLIMIT_CORE, 0);
    for (const uint64_t address : {uint64_t{1} << 62, ~uint64_t{3}, uint64_t{0xffff} << 48}) {
        const Tracee child = Tracee::of(trap);
        EQ(child.run(), SIGTRAP);
        cpu::Registers registers = child.registers();
        user_regs_struct privileged = registers;
        privileged.pstate |= 0b101;
        FAILS(move_set(PTRACE_SETREGSET, child.id, NT_PRSTATUS, &privileged, sizeof privileged), EINVAL);
        registers.pstate = ~masks_and_mode;
        registers.pc = address;
        child.set(registers);
        EQ(child.run(), SIGSEGV);
        EQ(child.registers().pstate & masks_and_mode, 0);
        child.let(PTRACE_CONT, SIGSEGV);
        DIES(child.id, SIGSEGV);
    }
}
