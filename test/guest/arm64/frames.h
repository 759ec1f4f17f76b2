// The records of a signal frame.
#pragma once

#include "test/guest/behaviour/support.h"

inline mcontext_t& machine(void* context) { return static_cast<ucontext_t*>(context)->uc_mcontext; }

inline _aarch64_ctx* record_after(void* record)
{
    return reinterpret_cast<_aarch64_ctx*>(static_cast<char*>(record) +
                                           static_cast<_aarch64_ctx*>(record)->size);
}

// Null if there is none. The magic 0 finds the end of the last list.
template <class Record = _aarch64_ctx> Record* record_in(mcontext_t& frame, uint32_t magic)
{
    auto* record = reinterpret_cast<_aarch64_ctx*>(frame.__reserved);
    while (record->magic != magic) {
        if (!record->magic)
            return nullptr;
        record = record->magic == EXTRA_MAGIC
                     ? reinterpret_cast<_aarch64_ctx*>(reinterpret_cast<extra_context*>(record)->datap)
                     : record_after(record);
    }
    return reinterpret_cast<Record*>(record);
}

inline fpsimd_context& vectors_in(mcontext_t& frame)
{
    return *record_in<fpsimd_context>(frame, FPSIMD_MAGIC);
}

// From now on a breakpoint calls `edit`, and the thread goes on behind it.
inline void at_breakpoints(void (*edit)(mcontext_t&))
{
    static void (*chosen)(mcontext_t&);
    chosen = edit;
    handle(SIGTRAP, [](int, siginfo_t*, void* context) {
        machine(context).pc += 4;
        chosen(machine(context));
    });
}

// A child that returns from a handler through the frame as `forge` has left it, and then runs `afterwards`.
inline pid_t return_through(
    void (*forge)(mcontext_t&), void (*afterwards)() = [] {})
{
    set_limit(RLIMIT_CORE, 0);
    return spawn([=] {
        at_breakpoints(forge);
        asm volatile("brk #0");
        afterwards();
    });
}
