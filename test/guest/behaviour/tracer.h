// A tracer's view of one thread, for the cases of ptrace.
#pragma once

#include <sys/ptrace.h>
#include <sys/user.h>

#include "test/guest/behaviour/support.h"

constexpr int at_call = SIGTRAP | 0x80;
constexpr int at_event(int event) { return SIGTRAP | event << 8; }

struct Tracee {
    pid_t id;

    // The child has stopped itself, just before the body.
    template <class Body> static Tracee of(Body body, long options = 0)
    {
        const Tracee child{spawn([&] {
            OK(ptrace(PTRACE_TRACEME, 0, nullptr, nullptr));
            raise(SIGSTOP);
            body();
        })};
        EQ(child.next_stop(), SIGSTOP);
        OK(ptrace(PTRACE_SETOPTIONS, child.id, nullptr, options | PTRACE_O_TRACESYSGOOD));
        return child;
    }

    int next_stop() const
    {
        int status = 0;
        EQ(waitpid(id, &status, __WALL), id);
        if (!WIFSTOPPED(status))
            fail(HERE("the tracee"), "has ended with status %#x", status);
        return status >> 8;
    }

    void let(__ptrace_request how, long signal = 0) const { OK(ptrace(how, id, nullptr, signal)); }
    int run(__ptrace_request how = PTRACE_CONT, long signal = 0) const
    {
        let(how, signal);
        return next_stop();
    }

    user_regs_struct registers() const
    {
        user_regs_struct now{};
        OK(ptrace(PTRACE_GETREGS, id, nullptr, &now));
        return now;
    }
    void set(const user_regs_struct& wanted) const { OK(ptrace(PTRACE_SETREGS, id, nullptr, &wanted)); }

    __ptrace_syscall_info call() const
    {
        __ptrace_syscall_info info{};
        OK(ptrace(PTRACE_GET_SYSCALL_INFO, id, sizeof info, &info));
        return info;
    }

    siginfo_t signal() const
    {
        siginfo_t info{};
        OK(ptrace(PTRACE_GETSIGINFO, id, nullptr, &info));
        return info;
    }

    unsigned long message() const
    {
        unsigned long value = 0;
        OK(ptrace(PTRACE_GETEVENTMSG, id, nullptr, &value));
        return value;
    }

    template <class T> long peek(T* address) const { return ptrace(PTRACE_PEEKDATA, id, address, nullptr); }
    template <class T> void poke(T* address, long word) const
    {
        OK(ptrace(PTRACE_POKEDATA, id, address, word));
    }

    // These two go to the next stop, which must be at that end of a call.
    long begins() const
    {
        EQ(run(PTRACE_SYSCALL), at_call);
        EQ(call().op, PTRACE_SYSCALL_INFO_ENTRY);
        return static_cast<long>(call().entry.nr);
    }
    long ends() const
    {
        EQ(run(PTRACE_SYSCALL), at_call);
        EQ(call().op, PTRACE_SYSCALL_INFO_EXIT);
        return call().exit.rval;
    }

    void go_to_call(long number) const
    {
        while (begins() != number)
            ends();
    }

    void finishes(int status = 0) const
    {
        let(PTRACE_CONT);
        EXITS(id, status);
    }
};
