// What the portable cases of ptrace need to know of x86-64.
#pragma once

#include <sys/ptrace.h>
#include <sys/user.h>

#include "test/guest/behaviour/support.h"

namespace cpu {

constexpr long call_of_pause = SYS_pause;

// The program counter is so far past it when it has struck.
constexpr uint8_t breakpoint = 0xcc;
constexpr int advance_of_breakpoint = 1;

struct Registers : user_regs_struct {
    explicit Registers(pid_t thread) { OK(ptrace(PTRACE_GETREGS, thread, nullptr, this)); }
    void give_to(pid_t thread) const { OK(ptrace(PTRACE_SETREGS, thread, nullptr, this)); }

    auto& instruction() { return rip; }
    auto& stack() { return rsp; }
    auto& call() { return orig_rax; }
    auto& result() { return rax; }
    auto& first_argument() { return rdi; }
    auto& second_argument() { return rsi; }

    // At a stop for a signal or an interruption.
    bool waits_in(long number) const
    {
        return static_cast<long>(rax) == -512 && static_cast<long>(orig_rax) == number;
    }

    // For a function that is about to start.
    void return_to_zero(pid_t thread)
    {
        rsp -= sizeof rip;
        OK(ptrace(PTRACE_POKEDATA, thread, rsp, 0));
    }

    auto held() const { return r12; }
};

// Sets `stage` to 1, and spins until that is 2. It gives back `value`, which was in a vector register.
inline double hold(long in_a_register, double value, Counter& stage)
{
    asm volatile("movsd %0, %%xmm7; mov %2, %%r12; movl $1, %1; 1: cmpl $2, %1; jne 1b; movsd %%xmm7, %0"
                 : "+m"(value), "+m"(stage)
                 : "r"(in_a_register)
                 : "r12", "xmm7");
    return value;
}

} // namespace cpu
