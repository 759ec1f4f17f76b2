// Linux can stop an LWK thread and reach its memory, and the LWK shows its registers. That is enough for
// LeakSanitizer and for a backtrace. Nothing can step the thread or change its registers.
#include <elf.h>
#include <linux/ptrace.h>

#include "kernel/process/lookup.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

using ElfRegisters = std::array<uint64_t, NAGI_CRASH_REGISTERS>;

ElfRegisters registers_of(Thread& thread)
{
    const arch::Registers& r = thread.registers();
    return {r.r15,    r.r14,
            r.r13,    r.r12,
            r.rbp,    r.rbx,
            r.r11,    r.r10,
            r.r9,     r.r8,
            r.rax,    r.rcx,
            r.rdx,    r.rsi,
            r.rdi,    ~0ULL,
            r.rip,    r.cs,
            r.rflags, r.rsp,
            r.ss,     thread.shown_thread_pointer()};
}

bool would_steer(long request)
{
    return request == PTRACE_SINGLESTEP || request == PTRACE_SINGLEBLOCK || request == PTRACE_SYSCALL ||
           request == PTRACE_SYSEMU || request == PTRACE_SETREGS || request == PTRACE_SETFPREGS ||
           request == PTRACE_SETREGSET || request == PTRACE_POKEUSR || request == PTRACE_PEEKUSR;
}

} // namespace

Result<long> sys_ptrace(Thread& self, long request, int tid, uint64_t address, UserAddr data)
{
    if (request == PTRACE_TRACEME)
        return Errno::NotPermitted;
    if (would_steer(request) && tid != 0 && with_thread_of_job(self, tid, [](const Thread&) {}))
        return Errno::Io;
    const long result = TRY(forward(self));

    // Linux has just found that the caller may read them, and that the thread is stopped.
    ElfRegisters registers;
    const bool wants_set = request == PTRACE_GETREGSET && address == NT_PRSTATUS;
    if ((wants_set || request == PTRACE_GETREGS) &&
        with_thread_of_job(self, tid, [&](Thread& thread) { registers = registers_of(thread); })) {
        const IoVector to =
            wants_set ? TRY(UserPtr<const IoVector>(data).read()) : IoVector{data, sizeof registers};
        TRY(UserPtr<uint64_t>(to.start).write_bytes(registers.data(), std::min(to.size, sizeof registers)));
    }
    return result;
}

} // namespace nagi
