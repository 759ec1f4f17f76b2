#pragma once

#include <linux/types.h>
#include <ucontext.h>

#include <cstdint>

namespace nagi::arch {

extern "C" {

// Makes the call unless the flag is set, and then gives NAGI_NOT_STARTED.
long guarded_call(const __u32* flag, long number, const __u64* arguments);
extern const char guard_start[], guard_end[], guard_abort[];

// It leaves the place free that prepare_child_stack() writes to.
[[noreturn]] void run_on_stack(void* top, void (*function)());
void return_from_signal();
}

// For a signal handler that has just set the flag. The call is given up if it had not begun, or if Linux
// has wound it back to restart it.
inline void abort_guarded_call(ucontext_t& context)
{
    greg_t& next = context.uc_mcontext.gregs[REG_RIP];
    if (reinterpret_cast<greg_t>(guard_start) <= next && next <= reinterpret_cast<greg_t>(guard_end))
        next = reinterpret_cast<greg_t>(guard_abort);
}

// The child goes on in the function that prepare_child_stack() has named.
inline long clone_call(long number, const __u64* arguments)
{
    const __u32 unguarded = 0;
    return guarded_call(&unguarded, number, arguments);
}

// Returns the stack pointer with which a child of clone_call() goes on in `function`.
inline uint64_t prepare_child_stack(void* top, void (*function)())
{
    auto* const return_address = static_cast<void (**)()>(top) - 2;
    *return_address = function;
    return reinterpret_cast<uint64_t>(return_address);
}

} // namespace nagi::arch
