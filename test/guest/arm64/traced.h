// What the portable cases of ptrace need to know of arm64.
#pragma once

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "test/guest/behaviour/support.h"

// PTRACE_GETREGSET or PTRACE_SETREGSET.
inline long move_set(__ptrace_request request, pid_t thread, int kind, const void* registers, size_t size)
{
    iovec part{const_cast<void*>(registers), size};
    return ptrace(request, thread, kind, &part);
}

template <class T> T get_set(pid_t thread, int kind)
{
    T registers{};
    OK(move_set(PTRACE_GETREGSET, thread, kind, &registers, sizeof registers));
    return registers;
}

template <class T> void put_set(pid_t thread, int kind, const T& registers)
{
    OK(move_set(PTRACE_SETREGSET, thread, kind, &registers, sizeof registers));
}

namespace cpu {

constexpr long call_of_pause = SYS_ppoll;

// The program counter is so far past it when it has struck.
constexpr uint32_t breakpoint = 0xd420'0000;
constexpr int advance_of_breakpoint = 0;

struct Registers : user_regs_struct {
    explicit Registers(pid_t thread)
        : user_regs_struct(get_set<user_regs_struct>(thread, NT_PRSTATUS)),
          number(get_set<int>(thread, NT_ARM_SYSTEM_CALL))
    {
    }

    void give_to(pid_t thread) const
    {
        put_set<user_regs_struct>(thread, NT_PRSTATUS, *this);
        put_set(thread, NT_ARM_SYSTEM_CALL, number);
    }

    auto& instruction() { return pc; }
    auto& stack() { return sp; }
    auto& call() { return number; }
    auto& result() { return regs[0]; }
    auto& first_argument() { return regs[0]; }
    auto& second_argument() { return regs[1]; }

    // At a stop for a signal or an interruption, of a thread that has the caller's code.
    bool waits_in(long wanted) const
    {
        constexpr uint32_t svc = 0xd400'0001;
        return number == -1 && static_cast<long>(regs[8]) == wanted &&
               *reinterpret_cast<uint32_t*>(pc) == svc;
    }

    // For a function that is about to start.
    void return_to_zero(pid_t) { regs[30] = 0; }

    auto held() const { return regs[20]; }

    int number;
};

// Sets `stage` to 1, and spins until that is 2. It gives back `value`, which was in a vector register.
inline double hold(long in_a_register, double value, Counter& stage)
{
    asm volatile(
        "ldr d7, %0; mov x20, %2; mov w9, #1; str w9, %1; 1: ldr w9, %1; cmp w9, #2; b.ne 1b; str d7, %0"
        : "+m"(value), "+m"(stage)
        : "r"(in_a_register)
        : "x9", "x20", "v7", "cc");
    return value;
}

} // namespace cpu
