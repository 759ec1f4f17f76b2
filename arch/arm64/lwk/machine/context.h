#pragma once

#include <asm/ptrace.h>
#include <asm/unistd.h>
#include <linux/audit.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <span>

#include "arch/arm64/registers.h"
#include "arch/common/lwk/kernel_stack.h"
#include "base/atomic.h"
#include "kernel/hal/boot.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {

constexpr uint32_t audit_architecture = AUDIT_ARCH_AARCH64;
constexpr int code_of_stepped_call = SI_USER;

struct Registers : nagi_registers {
    static constexpr size_t instruction_size = 4;
    static constexpr uint64_t step_flag = 1 << 21; // A single step has yet to run its instruction.

    static Registers at_entry(UserAddr entry, UserAddr stack)
    {
        Registers registers{};
        registers.call = __NR_execve; // For a tracer.
        registers.pc = raw(entry);
        registers.sp = raw(stack);
        return registers;
    }

    unsigned call_number() const { return call; }
    std::array<uint64_t, 6> arguments() const { return {first_argument, x[1], x[2], x[3], x[4], x[5]}; }
    UserAddr instruction() const { return UserAddr{pc}; }
    static bool can_resume() { return true; } // A bad address faults in the program.
    void set_instruction(UserAddr instruction) { pc = raw(instruction); }
    UserAddr stack_pointer() const { return UserAddr{sp}; }
    void set_stack_pointer(UserAddr stack) { sp = raw(stack); }
    void set_result(long result) { x[0] = result; }
    long result() const { return x[0]; }
    void clear_result() { x[0] = static_cast<int>(call) == -1 ? -ENOSYS : x[0]; }
    static bool is_stepping() { return false; } // A program cannot step itself.

    // The entry code marks each system call as begun.
    bool mark_forwarded()
    {
        const bool is_fresh_call = syndrome == NAGI_CALL_BEGUN;
        syndrome -= is_fresh_call;
        return is_fresh_call;
    }

    bool was_forwarded() const { return syndrome == NAGI_CALL_FORWARDED; }
    void end_call() { syndrome = NAGI_CALL_ENDED; }

    void repeat_call()
    {
        x[0] = first_argument;
        pc -= instruction_size;
        syndrome = 0;
    }

    // For one that the LWK has run in the processor's place.
    void skip_instruction()
    {
        pc += instruction_size;
        pstate &= ~(PSR_BTYPE_MASK | step_flag);
    }
};

// What the last exception left, for the signal frame.
struct TrapRecord {
    uint64_t syndrome = 0, address = 0;
};

class Context {
public:
    static constexpr size_t most_pages = KernelStack::most_pages;

    static void prepare_slots(size_t count) { KernelStack::prepare_slots(count); }
    static size_t pages_needed();
    void create(unsigned slot, std::span<const PhysAddr> pages, void (*main)());
    void inherit(Context& running);

    Registers& registers() { return *stack_.alias<Registers>(stack_.top() - sizeof(Registers)); }
    void set_thread_pointer(uint64_t pointer) { state_.thread_pointer = pointer; }

    static void switch_to(Context* from, Context* to, uint64_t& idle_stack_pointer);

    void start_using_large_vectors() {} // Nobody has to ask for SVE.
    void note_page_fault(UserAddr address);

    const void* state() const { return &state_; }
    void set_aside();
    void take_up()
    {
        if (state_.is_aside | state_.has_new_controls) [[unlikely]]
            take_up_again();
    }

    const nagi_thread_controls& controls() const { return controls_; }

    // Room for the running thread's own use, which no switch touches.
    nagi_vectors& spare_vectors() const;

    // See debugging.cpp.
    bool is_steered() const { return load_acquire(state_.is_steered) != 0; }
    void take_steered_registers();
    void start_debugging(bool steps);
    void stop_debugging();

    TrapRecord last_trap;

private:
    nagi_vectors& saved_vectors() const { return *reinterpret_cast<nagi_vectors*>(stack_.top()); }
    void save_state();
    void load_state();
    void load_controls();
    void save();
    void load();
    void take_up_again();
    void take_controls();
    void disarm_breakpoints();

    KernelStack stack_;
    uint64_t stack_pointer_ = 0;
    const CpuState* last_cpu_ = nullptr;
    bool has_armed_breakpoints_ = false; // Or a single step.
    bool is_stepped_ = false;
    std::optional<uint64_t> step_ended_at_; // Its trap is still to come.
    nagi_thread_controls controls_{};       // Those in force. The driver may be writing the state's.
    nagi_thread_state state_{};
};

} // namespace nagi::arch
