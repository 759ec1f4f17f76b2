#pragma once

#include <elf.h>
#include <linux/types.h>
#include <ucontext.h>

#include <array>
#include <cstdint>

namespace nagi::arch {

constexpr uint16_t elf_machine = EM_X86_64;
constexpr uint32_t relative_relocation = R_X86_64_RELATIVE;
constexpr uint64_t highest_address = 0x7fff'ffff'f000;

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

// Returns the stack pointer with which a child of guarded_call() goes on in `function`.
inline uint64_t prepare_child_stack(void* top, void (*function)())
{
    auto* const return_address = static_cast<void (**)()>(top) - 2;
    *return_address = function;
    return reinterpret_cast<uint64_t>(return_address);
}

inline std::array<__u64, 6> clone_arguments(uint64_t flags, uint64_t stack, uint64_t parent_tid,
                                            uint64_t child_tid)
{
    return {flags, stack, parent_tid, child_tid};
}

} // namespace nagi::arch
