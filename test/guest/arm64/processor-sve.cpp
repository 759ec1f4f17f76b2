// SVE's registers at every vector length, and the choice of that length.
#include "test/guest/arm64/frames.h"
#include "test/guest/arm64/scalable.h"

namespace {

constexpr int inherit = PR_SVE_VL_INHERIT, on_exec = PR_SVE_SET_VL_ONEXEC;

// From the longest down.
template <class Body> void at_each_length(Body body)
{
    need_sve();
    for (size_t wish = Scalable::longest; wish; wish = vector_length() - 16) {
        const size_t length = OK(prctl(PR_SVE_SET_VL, wish));
        EQ(vector_length(), length);
        body();
    }
}

void check_same(Place place, const Scalable& wanted, const void* got)
{
    for (size_t i = 0; i < wanted.size(); i++)
        if (const uint8_t byte = static_cast<const uint8_t*>(got)[i]; byte != wanted.bytes[i])
            fail(place, "with vectors of %zu bytes, byte %zu is %#x, wanted %#x", wanted.length, i, byte,
                 wanted.bytes[i]);
}
#define SAME_STATE(got, wanted) check_same(HERE(#got), wanted, got)

sve_context& sve_in(mcontext_t& frame) { return *record_in<sve_context>(frame, SVE_MAGIC); }
uint8_t* registers_in(mcontext_t& frame)
{
    return reinterpret_cast<uint8_t*>(&sve_in(frame)) + SVE_SIG_REGS_OFFSET;
}
extra_context& extra_in(mcontext_t& frame) { return *record_in<extra_context>(frame, EXTRA_MAGIC); }

pid_t return_with_sve_through(void (*forge)(mcontext_t&))
{
    set_limit(RLIMIT_CORE, 0);
    return spawn([=] {
        at_breakpoints(forge);
        Scalable(1).run(Scalable::breakpoint);
    });
}

size_t default_length() { return number_in("/proc/sys/abi/sve_default_vector_length", ""); }

void need_two_lengths()
{
    need_sve();
    if (default_length() == 16)
        skip("the CPU has one vector length");
}

// What PR_SVE_GET_VL gives after one exec, and after a second.
[[noreturn]] void exec_expecting(size_t first, size_t then)
{
    exec_role("check_lengths", text("%zu %zu", first, then));
}

} // namespace

ROLE(check_lengths)
{
    char* rest = nullptr;
    const long wanted = strtol(args[0], &rest, 10);
    EQ(prctl(PR_SVE_GET_VL), wanted);
    EQ(vector_length(), wanted & PR_SVE_VL_LEN_MASK);
    if (*rest)
        exec_role("check_lengths", rest);
}

CASE(sve_survives_preemption_and_moves_beside_other_lengths)
{
    at_each_length([] {
        Counter id = 0, loaded = 0, stop = 0;
        pin(cpu_at(0));
        const pthread_t holder = start([&] {
            pin(cpu_at(1));
            id = gettid();
            Scalable state(6);
            state.run(Scalable::no_call, stop, &loaded);
            SAME_STATE(state.bytes, Scalable(6));
        });
        AWAIT(loaded);
        in_threads(1, [&](int) {
            OK(prctl(PR_SVE_SET_VL, vector_length() == 32 ? SVE_VL_MAX : 32));
            pin(cpu_at(1));
            Scalable(0xbad).run(Scalable::no_call);
            pin(cpu_at(0), id);
        });
        stop = 1;
        join(holder);
    });
}

CASE(sve_survives_page_faults)
{
    const int file = make_file("data", page, 1);
    at_each_length([&] {
        Scalable state(5);
        state.run(Scalable::no_call, *reinterpret_cast<Counter*>(map(page, PROT_READ, MAP_SHARED, file)),
                  reinterpret_cast<Counter*>(map(page)));
        SAME_STATE(state.bytes, Scalable(5));
    });
}

CASE(a_call_keeps_the_low_128_bits_and_clears_the_rest)
{
    at_each_length([] {
        for (const long call : {SYS_getpid, SYS_getppid, SYS_sched_yield, SYS_brk, 9999}) {
            Scalable state(call), wanted(call);
            wanted.keep_only_the_low_bits();
            state.run(call);
            SAME_STATE(state.bytes, wanted);
        }
    });
}

CASE(fork_copies_the_low_128_bits_and_the_length)
{
    at_each_length([] {
        Scalable state(3), wanted(3);
        wanted.keep_only_the_low_bits();
        const pid_t parent = getpid();
        state.run(SYS_clone);
        SAME_STATE(state.bytes, wanted);
        if (getpid() != parent)
            _exit(vector_length() / 16);
        int status = 0;
        OK(waitpid(-1, &status, __WALL));
        EQ(status, vector_length() / 16 << 8);
    });
}

CASE(a_frame_holds_sve_and_gives_it_back)
{
    at_breakpoints([](mcontext_t& frame) {
        Scalable wanted(9);
        const size_t size = SVE_SIG_CONTEXT_SIZE(wanted.length / 16);
        EQ(sve_in(frame).vl, wanted.length);
        EQ(sve_in(frame).flags, 0);
        EQ(sve_in(frame).head.size, (size + 15) & -16);
        SAME_STATE(registers_in(frame), wanted);
        for (int index = 0; index < 32; index++)
            EQ(memcmp(&vectors_in(frame).vregs[index], wanted.vector(index), 16), 0);

        if (sizeof(fpsimd_context) + size > sizeof frame.__reserved) {
            CHECK(record_in(frame, EXTRA_MAGIC));
            const extra_context& extra = extra_in(frame);
            EQ(extra.datap, reinterpret_cast<uintptr_t>(&extra + 1) + 16);
            EQ(extra.datap, &sve_in(frame));
            EQ(extra.datap + extra.size, reinterpret_cast<uintptr_t>(record_in(frame, 0)) + 16);
        } else {
            CHECK(!record_in(frame, EXTRA_MAGIC));
        }
        Scalable(0xbad).run(SYS_getppid);
    });
    at_each_length([] {
        Scalable state(9);
        state.run(Scalable::breakpoint);
        SAME_STATE(state.bytes, Scalable(9));
    });
}

CASE(sve_survives_signals_from_another_thread)
{
    handle(SIGUSR1, [](int) {
        Scalable(0xbad).run(Scalable::no_call);
        caught[SIGUSR1]++;
    });
    at_each_length([] {
        Counter loaded = 0, stop = 0;
        const pthread_t holder = start([&] {
            Scalable state(4);
            state.run(Scalable::no_call, stop, &loaded);
            SAME_STATE(state.bytes, Scalable(4));
        });
        AWAIT(loaded);
        caught[SIGUSR1] = 0;
        for (int round = 1; round <= 1 + rounds() / 4; round++) {
            pthread_kill(holder, SIGUSR1);
            AWAIT(caught[SIGUSR1] == round);
        }
        stop = 1;
        join(holder);
    });
}

CASE(a_handler_edits_sve_and_the_short_vectors_win)
{
    at_breakpoints([](mcontext_t& frame) {
        const Scalable other(20);
        memcpy(registers_in(frame), other.bytes, other.size());
    });
    at_each_length([] {
        Scalable state(7), wanted(20);
        for (int index = 0; index < 32; index++)
            memcpy(wanted.vector(index), state.vector(index), 16);
        state.run(Scalable::breakpoint);
        SAME_STATE(state.bytes, wanted);
    });
}

CASE(a_frame_without_sves_registers_clears_them)
{
    const auto without_record = [](mcontext_t& frame) { *record_after(&vectors_in(frame)) = {}; };
    const auto with_bare_record = [](mcontext_t& frame) {
        sve_context& record = sve_in(frame);
        record.head.size = sizeof record;
        *record_after(&record) = {};
    };
    for (const auto edit : {+without_record, +with_bare_record}) {
        at_breakpoints(edit);
        at_each_length([] {
            Scalable state(2), wanted(2);
            wanted.keep_only_the_low_bits();
            state.run(Scalable::breakpoint);
            SAME_STATE(state.bytes, wanted);
        });
    }
}

CASE(malformed_sve_records_kill)
{
    need_sve();
    EXITS(return_with_sve_through([](mcontext_t&) {}), 0);
    DIES(return_with_sve_through([](mcontext_t& frame) { sve_in(frame).vl += 16; }), SIGSEGV);
    DIES(return_with_sve_through([](mcontext_t& frame) {
             sve_context& record = sve_in(frame);
             record.head.size -= 16;
             *record_after(&record) = {};
         }),
         SIGSEGV);
    DIES(return_with_sve_through([](mcontext_t& frame) {
             auto* const second = record_in<sve_context>(frame, 0);
             *second = {{SVE_MAGIC, sizeof *second}, sve_in(frame).vl};
             *record_after(second) = {};
         }),
         SIGSEGV);
    if (!(getauxval(AT_HWCAP2) & HWCAP2_SME))
        DIES(return_with_sve_through([](mcontext_t& frame) { sve_in(frame).flags = SVE_SIG_FLAG_SM; }),
             SIGSEGV);
    if (vector_length() > 16)
        DIES(return_with_sve_through([](mcontext_t&) { OK(prctl(PR_SVE_SET_VL, 16)); }), SIGSEGV);
}

CASE(malformed_extra_context_kills)
{
    need_sve();
    if (OK(prctl(PR_SVE_SET_VL, SVE_VL_MAX)) < 128)
        skip("the CPU's vectors fit an ordinary frame");
    EXITS(return_with_sve_through([](mcontext_t&) {}), 0);
    DIES(return_with_sve_through([](mcontext_t& frame) { extra_in(frame).datap += 16; }), SIGSEGV);
    DIES(return_with_sve_through([](mcontext_t& frame) { extra_in(frame).size += 8; }), SIGSEGV);
    DIES(return_with_sve_through([](mcontext_t& frame) { extra_in(frame).size -= 16; }), SIGSEGV);
    DIES(return_with_sve_through([](mcontext_t& frame) { extra_in(frame).size = MiB; }), SIGSEGV);
    DIES(return_with_sve_through([](mcontext_t& frame) { extra_in(frame).head.size = 16; }), SIGSEGV);
    DIES(return_with_sve_through([](mcontext_t& frame) {
             *record_after(&extra_in(frame)) = {ESR_MAGIC, 16};
         }),
         SIGSEGV);
}

CASE(the_longest_frame_fits_the_stack_that_the_auxiliary_vector_asks_for)
{
    need_sve();
    OK(prctl(PR_SVE_SET_VL, SVE_VL_MAX));
    static const stack_t stack = {map(MiB), 0, MiB};
    OK(sigaltstack(&stack, nullptr));
    const auto measure = [](int, siginfo_t* info, void* context) {
        WITHIN(static_cast<char*>(stack.ss_sp) + MiB - reinterpret_cast<char*>(info), 33 * vector_length(),
               getauxval(AT_MINSIGSTKSZ));
        machine(context).pc += 4;
    };
    handle(SIGTRAP, measure, SA_ONSTACK);
    Scalable(1).run(Scalable::breakpoint);
}

CASE(a_length_is_checked_and_rounded_down)
{
    if (!has_sve()) {
        FAILS(prctl(PR_SVE_GET_VL), EINVAL);
        FAILS(prctl(PR_SVE_SET_VL, 16), EINVAL);
        return EQ(fault_of([](void*) { vector_length(); }), SIGILL);
    }
    EQ(prctl(PR_SVE_GET_VL), default_length());
    for (const int bad : {0, 8, 24, SVE_VL_MAX + 16, 16 | 1 << 16, 16 | 1 << 20})
        FAILS(prctl(PR_SVE_SET_VL, bad), EINVAL);
    EQ(vector_length(), default_length());
    const int longest = OK(prctl(PR_SVE_SET_VL, SVE_VL_MAX));
    WITHIN(longest, default_length(), Scalable::longest);
    EQ(prctl(PR_SVE_GET_VL), longest);
}

CASE(a_new_length_keeps_the_low_bits)
{
    need_sve();
    for (const uint64_t length : {16, SVE_VL_MAX, 32}) {
        uint64_t kept = 0;
        asm volatile("dup v20.2d, %1; mov x0, %2; mov x1, %1; mov x8, %3; svc #0; mov %0, v20.d[1]"
                     : "=r"(kept)
                     : "r"(length), "i"(PR_SVE_SET_VL), "i"(SYS_prctl)
                     : "x0", "x1", "x8", "v20");
        EQ(kept, length);
    }
}

CASE(a_length_belongs_to_a_thread_and_its_heirs)
{
    need_two_lengths();
    in_threads(1, [](int) {
        EQ(prctl(PR_SVE_SET_VL, 16 | inherit), 16 | inherit);
        const auto check = [](int = 0) {
            EQ(vector_length(), 16);
            EQ(prctl(PR_SVE_GET_VL), 16 | inherit);
        };
        in_threads(1, check);
        EXITS(spawn(check), 0);
    });
    EQ(vector_length(), default_length());
}

CASE(exec_gives_the_default_length)
{
    need_two_lengths();
    OK(prctl(PR_SVE_SET_VL, 16));
    FAILS(execl("/absent", "absent", nullptr), ENOENT);
    EQ(vector_length(), 16);
    exec_expecting(default_length(), default_length());
}

CASE(exec_keeps_a_length_that_is_to_be_inherited)
{
    need_two_lengths();
    OK(prctl(PR_SVE_SET_VL, 16 | inherit));
    exec_expecting(16 | inherit, 16 | inherit);
}

CASE(a_length_can_wait_for_the_next_exec)
{
    need_two_lengths();
    EQ(prctl(PR_SVE_SET_VL, 16 | on_exec), 16);
    EQ(vector_length(), default_length());
    EXITS(spawn([] { exec_expecting(16, default_length()); }), 0);
    EQ(prctl(PR_SVE_SET_VL, 16 | on_exec | inherit), 16 | inherit);
    EQ(prctl(PR_SVE_GET_VL), default_length() | inherit);
    exec_expecting(16 | inherit, 16 | inherit);
}
