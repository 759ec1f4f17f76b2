// A tracer's view of one thread, for the cases of ptrace.
#pragma once

#include "test/guest/this/traced.h"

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

    static Tracee seize(pid_t id)
    {
        OK(ptrace(PTRACE_SEIZE, id, nullptr, nullptr));
        const Tracee thread{id};
        EQ(thread.run(PTRACE_INTERRUPT), at_event(PTRACE_EVENT_STOP));
        return thread;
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

    // A shadow is also asleep for moments while its thread runs.
    void await_sleep() const
    {
        for (int calm = 0; calm < 20; nap())
            calm = *after(read_file(text("/proc/%d/status", id)), "State:") == 'S' ? calm + 1 : 0;
    }

    cpu::Registers registers() const { return cpu::Registers(id); }
    void set(const cpu::Registers& wanted) const { wanted.give_to(id); }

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
