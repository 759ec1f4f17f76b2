// A utility thread's registers, on their way between the LWK, Linux's signal frames and the processor.
#pragma once

#include <asm/prctl.h>
#include <linux/prctl.h>
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "arch/x86_64/registers.h"
#include "ihk/abi/request.h"
#include "mcexec/linux/calls.h"

namespace nagi::arch {

using SavedRegisters = greg_t;

extern "C" {
[[noreturn]] void return_to_context(const ucontext_t* context);

void enter_from_call();

// Loads all general registers but the one that `syscall` destroys. It returns if the flag or a bit is set.
void resume_after_call(const greg_t* registers, const __u32* flag, const void* word, uint32_t bits);
extern const char last_resuming_step[];
}

inline long stop_calls_outside(const char* start, const char* end)
{
    return linux_call(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, start, end - start,
                      nullptr);
}

// The vectors that an area has room for, as in XCR0.
inline uint64_t features_in(const void* area)
{
    constexpr size_t description_offset = 464;
    return reinterpret_cast<const _fpx_sw_bytes*>(static_cast<const char*>(area) + description_offset)
        ->xstate_bv;
}

// The program's general registers, as a call or a signal has left them. The proxy uses no others.
class ProgramRegisters {
public:
    ProgramRegisters() = default;
    explicit ProgramRegisters(greg_t* saved) : saved_(saved) {}

    static uint64_t stack_pointer_in(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RSP]; }
    static ProgramRegisters in(ucontext_t& context)
    {
        greg_t* const saved = context.uc_mcontext.gregs;
        if (saved[REG_RIP] == reinterpret_cast<greg_t>(last_resuming_step))
            saved[REG_RIP] = saved[REG_RCX];
        return ProgramRegisters(saved);
    }

    nagi_request call() const
    {
        const auto word = [this](int index) { return static_cast<__u64>(saved_[index]); };
        return {NAGI_FORWARD,
                static_cast<__u32>(saved_[REG_RAX]),
                {word(REG_RDI), word(REG_RSI), word(REG_RDX), word(REG_R10), word(REG_R8), word(REG_R9)}};
    }
    void set_result(long result) const { saved_[REG_RAX] = result; }
    void repeat_call() const { saved_[REG_RIP] -= 2; }
    void resume_unless(const __u32& flag, const std::atomic<uint32_t>& word, uint32_t bits) const
    {
        resume_after_call(saved_, &flag, &word, bits);
    }

    // With all that the processor still has. The LWK has said which vectors it knows.
    void store(nagi_lent_state& state) const
    {
        const uint64_t features = features_in(state.vectors);
        asm volatile("xsave64 (%0)" : : "r"(state.vectors), "a"(features), "d"(features >> 32) : "memory");
        std::memcpy(state.context, saved_, (REG_CSGSFS + 1) * sizeof(greg_t));
        linux_call(SYS_arch_prctl, ARCH_GET_FS, &state.fs_base);
        linux_call(SYS_arch_prctl, ARCH_GET_GS, &state.gs_base);
    }

private:
    greg_t* saved_ = nullptr;
};

// Whether a signal has come too late for resume_unless() to see it.
inline bool is_resuming(const ucontext_t& context)
{
    const greg_t next = context.uc_mcontext.gregs[REG_RIP];
    return reinterpret_cast<greg_t>(resume_after_call) <= next &&
           next <= reinterpret_cast<greg_t>(last_resuming_step);
}

// Linux resets them for a handler.
inline void restore_vectors(const ucontext_t& context)
{
    const void* const area = context.uc_mcontext.fpregs;
    const uint64_t features = features_in(area);
    asm volatile("xrstor64 (%0)" : : "r"(area), "a"(features), "d"(features >> 32) : "memory");
}

// Linux refuses some that a program can give itself.
inline bool load_thread_pointers(const nagi_lent_state& state)
{
    return linux_call(SYS_arch_prctl, ARCH_SET_FS, state.fs_base) == 0 &&
           linux_call(SYS_arch_prctl, ARCH_SET_GS, state.gs_base) == 0;
}

// Loads the rest, and the mask with it.
[[noreturn]] inline void enter_program(nagi_lent_state& state, const stack_t& signal_stack, uint64_t mask)
{
    constexpr unsigned long has_vectors_and_stack_segment = 7;
    ucontext_t context{};
    static_assert(sizeof context.uc_mcontext == sizeof state.context);
    context.uc_flags = has_vectors_and_stack_segment;
    context.uc_stack = signal_stack;
    std::memcpy(&context.uc_mcontext, state.context, sizeof state.context);
    context.uc_mcontext.fpregs = reinterpret_cast<fpregset_t>(state.vectors);
    context.uc_sigmask.__val[0] = mask;
    return_to_context(&context);
}

} // namespace nagi::arch
