// A utility thread's registers, on their way between the LWK, Linux's signal frames and the processor.
#pragma once

#include <sys/user.h>
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <new>

#include "arch/arm64/registers.h"
#include "base/address.h"
#include "ihk/abi/request.h"

namespace nagi::arch {

using SavedRegisters = user_regs_struct;

extern "C" {
[[noreturn]] void return_to_frame(const void* frame);

// Without what SVE adds.
void store_plain_vectors(nagi_vectors* to);
void load_plain_vectors(const __uint128_t* registers, uint64_t fpsr, uint64_t fpcr);

void enter_from_call();

// Has the driver load all general registers. It returns if the flag or a bit is set, or if that fails.
void resume_after_call(const SavedRegisters* registers, const __u32* flag, const void* word, uint32_t bits);
extern const char last_resuming_step[];
}

// The driver hears of each call without being asked.
inline long stop_calls_outside(const char* /*start*/, const char* /*end*/) { return 0; }

// The records of a frame that do not fit in its context follow the others, after their end mark.
template <class Record> const Record* find_record(const ucontext_t& context, uint32_t magic)
{
    for (const unsigned char* at = context.uc_mcontext.__reserved;;) {
        const auto& head = *reinterpret_cast<const _aarch64_ctx*>(at);
        if (head.magic == magic || head.magic == 0)
            return head.magic == 0 ? nullptr : reinterpret_cast<const Record*>(at);
        at += head.size + (head.magic == EXTRA_MAGIC ? 16 : 0);
    }
}

// The program's general registers, as a call or a signal has left them. The proxy uses no others.
class ProgramRegisters {
public:
    ProgramRegisters() = default;
    explicit ProgramRegisters(SavedRegisters* saved, const sve_context* scalable = nullptr)
        : saved_(saved), scalable_(scalable)
    {
    }

    static uint64_t stack_pointer_in(const ucontext_t& context) { return context.uc_mcontext.sp; }
    static ProgramRegisters in(ucontext_t& context)
    {
        const auto* const scalable = find_record<sve_context>(context, SVE_MAGIC);
        return ProgramRegisters(reinterpret_cast<SavedRegisters*>(context.uc_mcontext.regs),
                                scalable && scalable->head.size > sizeof *scalable ? scalable : nullptr);
    }

    nagi_request call() const
    {
        const auto& x = saved_->regs;
        return {NAGI_FORWARD, static_cast<__u32>(x[8]), {x[0], x[1], x[2], x[3], x[4], x[5]}};
    }
    void set_result(long result) const { saved_->regs[0] = result; }
    void repeat_call() const { saved_->pc -= 4; }
    void resume_unless(const __u32& flag, const std::atomic<uint32_t>& word, uint32_t bits) const
    {
        resume_after_call(saved_, &flag, &word, bits);
    }

    // With all that the processor still has. What SVE adds has lasted only in a signal's frame.
    void store(nagi_lent_state& state) const
    {
        std::memcpy(state.general, saved_, sizeof state.general);
        state.thread_pointer = reinterpret_cast<uint64_t>(__builtin_thread_pointer());
        store_plain_vectors(&state.vectors);
        state.vector_length = scalable_ ? scalable_->vl : 0;
        if (scalable_)
            std::memcpy(state.vectors.registers, scalable_ + 1,
                        SVE_SIG_REGS_SIZE(sve_vq_from_vl(scalable_->vl)));
    }

private:
    SavedRegisters* saved_ = nullptr;
    const sve_context* scalable_ = nullptr;
};

// Whether a signal has come too late for resume_unless() to see it.
inline bool is_resuming(const ucontext_t& context)
{
    const uint64_t next = context.uc_mcontext.pc;
    return reinterpret_cast<uint64_t>(resume_after_call) <= next &&
           next <= reinterpret_cast<uint64_t>(last_resuming_step);
}

// Linux does not promise a handler the program's.
inline void restore_vectors(const ucontext_t& context)
{
    const auto& record = *find_record<fpsimd_context>(context, FPSIMD_MAGIC);
    load_plain_vectors(record.vregs, record.fpsr, record.fpcr);
}

inline bool load_thread_pointers(const nagi_lent_state& state)
{
    asm volatile("msr tpidr_el0, %0" : : "r"(state.thread_pointer));
    return true;
}

// The records from which Linux takes the vectors. Those of SVE need not fit in the context.
struct VectorRecords {
    fpsimd_context plain;
    extra_context extra;
    alignas(16) _aarch64_ctx end;
    alignas(16) sve_context scalable;
    unsigned char registers[sizeof(nagi_vectors::registers) + 16];

    void fill(const nagi_lent_state& state)
    {
        const size_t length = std::min<size_t>(state.vector_length, NAGI_LONGEST_VECTOR);
        plain.head = {FPSIMD_MAGIC, sizeof plain};
        plain.fpsr = state.vectors.fpsr;
        plain.fpcr = state.vectors.fpcr;
        for (size_t index = 0; index < std::size(plain.vregs); index++)
            std::memcpy(&plain.vregs[index], &state.vectors.registers[index * std::max<size_t>(length, 16)],
                        16);
        extra = {};
        if (length == 0)
            return;
        const size_t size = align_up(SVE_SIG_REGS_SIZE(sve_vq_from_vl(length)), 16);
        const auto record_size = static_cast<__u32>(sizeof scalable + size);
        extra = {{EXTRA_MAGIC, sizeof extra}, reinterpret_cast<uint64_t>(&scalable), record_size + 16, {}};
        end = {};
        scalable = {};
        scalable.head = {SVE_MAGIC, record_size};
        scalable.vl = static_cast<__u16>(length);
        std::memcpy(registers, state.vectors.registers, size);
        std::memset(registers + size, 0, sizeof end);
    }
};

// Loads the rest, and the mask with it.
[[noreturn]] inline void enter_program(nagi_lent_state& state, const stack_t& signal_stack, uint64_t mask)
{
    struct {
        siginfo_t info;
        ucontext_t context;
        unsigned char room[sizeof(VectorRecords) - sizeof(mcontext_t::__reserved)];
    } frame;
    frame.context.uc_stack = signal_stack;
    frame.context.uc_sigmask.__val[0] = mask;
    auto* const machine =
        reinterpret_cast<unsigned char*>(&frame) + offsetof(decltype(frame), context.uc_mcontext);
    std::memcpy(machine + offsetof(mcontext_t, regs), state.general, sizeof state.general);
    (new (machine + offsetof(mcontext_t, __reserved)) VectorRecords)->fill(state);
    return_to_frame(&frame);
}

} // namespace nagi::arch
