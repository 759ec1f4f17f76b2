// The registers in a frame, and frames that a handler has spoilt.
#include "test/guest/arm64/frames.h"

#include <algorithm>
#include <dlfcn.h>
#include <execinfo.h>

namespace {

constexpr uint64_t round_up = 1 << 22, round_down = 2 << 22, inexact = 1 << 4, overflow = 1 << 2;

// Puts a record at the end of the list.
void append(mcontext_t& frame, uint32_t magic, uint32_t size)
{
    _aarch64_ctx* const record = record_in(frame, 0);
    *record = {magic, size};
    *record_after(record) = {};
}

void* caller;

// A lambda would run one call deeper.
void check_links(int, siginfo_t* info, void* context)
{
    mcontext_t& frame = machine(context);
    const uint64_t* const link = *static_cast<uint64_t**>(__builtin_frame_address(0));
    EQ(link[0], frame.regs[29]);
    EQ(link[1], frame.regs[30]);
    WITHIN(link, &frame + 1, frame.sp - 16);
    EQ(reinterpret_cast<uintptr_t>(info) % 16, 0);
    EQ(info + 1, context);

    void* const vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    EQ(__builtin_return_address(0), dlvsym(vdso, "__kernel_rt_sigreturn", "LINUX_2.6.39"));
    void* frames[16];
    EQ(std::count(frames, frames + backtrace(frames, 16), caller), 1);
    frame.pc += 4;
}

} // namespace

CASE(handler_edits_registers_and_mask)
{
    handle(SIGILL, [](int, siginfo_t*, void* context) {
        mcontext_t& frame = machine(context);
        EQ(frame.regs[0], 11);
        EQ(frame.pstate >> 28, 0b0110);
        EQ(vectors_in(frame).vregs[5] >> 64, -1);
        frame.pc += 4;
        frame.regs[0] = -512; // As a call's result, this would ask for a restart.
        frame.regs[18] = 33;
        frame.pstate ^= 0xf000'0000;
        vectors_in(frame).vregs[5] = 44;
        sigaddset(&static_cast<ucontext_t*>(context)->uc_sigmask, SIGHUP);
    });
    long x0 = 0, x18 = 0, flags = 0, v5 = 0;
    asm volatile("mov x0, #11; cmp x0, x0; movi v5.16b, #0xff; udf #0\n"
                 "mov %0, x0; mov %1, x18; mrs %2, nzcv; fmov %3, d5"
                 : "=r"(x0), "=r"(x18), "=r"(flags), "=r"(v5)::"x0", "x18", "v5", "cc");
    EQ(x0, -512);
    EQ(x18, 33);
    EQ(flags >> 28, 0b1001);
    EQ(v5, 44);
    CHECK(is_blocked(SIGHUP));
}

CASE(handler_inherits_floating_point_state_and_changes_only_the_frames)
{
    WRITE_REGISTER("fpcr", round_up);
    WRITE_REGISTER("fpsr", inexact);
    at_breakpoints([](mcontext_t& frame) {
        EQ(READ_REGISTER("fpcr"), round_up);
        EQ(vectors_in(frame).fpcr, round_up);
        EQ(vectors_in(frame).fpsr, inexact);
        WRITE_REGISTER("fpcr", 0);
        WRITE_REGISTER("fpsr", 0);
    });
    asm volatile("brk #0");
    EQ(READ_REGISTER("fpcr"), round_up);
    EQ(READ_REGISTER("fpsr"), inexact);

    at_breakpoints(
        [](mcontext_t& frame) { vectors_in(frame).fpcr = round_down, vectors_in(frame).fpsr = overflow; });
    asm volatile("brk #0");
    EQ(READ_REGISTER("fpcr"), round_down);
    EQ(READ_REGISTER("fpsr"), overflow);
}

CASE(frame_links_to_the_interrupted_function_and_returns_through_the_vdso)
{
    caller = __builtin_return_address(0);
    handle(SIGTRAP, check_links);
    asm volatile("brk #0");
}

CASE(a_restorer_takes_the_place_of_the_vdsos)
{
    constexpr uint64_t has_restorer = 0x0400'0000;
    const struct {
        void (*handler)(int);
        uint64_t flags;
        void (*restorer)();
        uint64_t mask;
    } action = {[](int) {}, has_restorer, [] { _exit(3); }, 0};
    OK(syscall(SYS_rt_sigaction, SIGUSR1, &action, nullptr, 8));
    EXITS(spawn([] { raise(SIGUSR1); }), 3);
}

CASE(a_signal_stack_has_a_least_size)
{
    constexpr size_t least = 5120;
    stack_t stack = {map(64 * KiB), 0, least - 1};
    FAILS(syscall(SYS_sigaltstack, &stack, nullptr), ENOMEM);
    stack.ss_size = least;
    OK(syscall(SYS_sigaltstack, &stack, nullptr));
}

CASE(a_frame_needs_only_its_vectors_and_may_have_syndromes)
{
    EXITS(return_through([](mcontext_t& frame) { *record_after(&vectors_in(frame)) = {}; }), 0);
    EXITS(
        return_through([](mcontext_t& frame) { append(frame, ESR_MAGIC, 16), append(frame, ESR_MAGIC, 32); }),
        0);
}

CASE(malformed_records_kill)
{
    DIES(return_through([](mcontext_t& frame) { vectors_in(frame).head = {}; }), SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { vectors_in(frame).head.magic = ESR_MAGIC; }), SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { vectors_in(frame).head.size = 0; }), SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { vectors_in(frame).head.size = -16; }), SIGSEGV);
    DIES(return_through([](mcontext_t& frame) {
             fpsimd_context& vectors = vectors_in(frame);
             vectors.head.size += 16;
             *record_after(&vectors) = {};
         }),
         SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { append(frame, FPSIMD_MAGIC, sizeof(fpsimd_context)); }),
         SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { append(frame, 0x1234'5678, 16); }), SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { append(frame, ESR_MAGIC, 24); }), SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { *record_in(frame, 0) = {ESR_MAGIC, 0}; }), SIGSEGV);
    DIES(return_through([](mcontext_t& frame) { record_in(frame, 0)->size = 16; }), SIGSEGV);
    DIES(
        return_through([](mcontext_t& frame) { // The list has no end.
            *record_after(&vectors_in(frame)) = {ESR_MAGIC, sizeof frame.__reserved - sizeof(fpsimd_context)};
        }),
        SIGSEGV);
}

CASE(a_return_with_a_misaligned_stack_kills)
{
    set_limit(RLIMIT_CORE, 0);
    handle(SIGUSR1, [](int, siginfo_t* info, void*) {
        // The whole frame, eight bytes further down.
        void* const copy = memcpy(map(64 * KiB) + 32 * KiB + 8, info, sizeof *info + sizeof(ucontext_t));
        asm volatile("mov sp, %0; mov x8, %1; svc #0" ::"r"(copy), "i"(SYS_rt_sigreturn) : "x8");
    });
    DIES(spawn([] { raise(SIGUSR1); }), SIGSEGV);
}
