#pragma once

#include <asm/unistd.h>
#include <linux/audit.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <span>

#include "arch/common/lwk/kernel_stack.h"
#include "arch/x86_64/registers.h"
#include "base/atomic.h"
#include "kernel/hal/boot.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {

constexpr uint32_t audit_architecture = AUDIT_ARCH_X86_64;
constexpr int code_of_stepped_call = TRAP_BRKPT;
constexpr uint16_t user_data = 0x2b, user_code = 0x33;

struct Registers : nagi_registers {
    static constexpr uint64_t trap_flag = 1 << 8, interrupt_flag = 1 << 9;

    static Registers at_entry(UserAddr entry, UserAddr stack)
    {
        Registers registers{};
        registers.vector = __NR_execve; // For a tracer.
        registers.rip = raw(entry);
        registers.rsp = raw(stack);
        registers.cs = user_code;
        registers.ss = user_data;
        registers.rflags = interrupt_flag | 2;
        return registers;
    }

    unsigned call_number() const { return vector; }
    std::array<uint64_t, 6> arguments() const { return {rdi, rsi, rdx, r10, r8, r9}; }
    UserAddr instruction() const { return UserAddr{rip}; }
    // A return to an address that is not canonical would fault in the LWK.
    bool can_resume() const { return (rip + (uint64_t{1} << 47)) >> 48 == 0; }
    void set_instruction(UserAddr instruction) { rip = raw(instruction); }
    UserAddr stack_pointer() const { return UserAddr{rsp}; }
    void set_stack_pointer(UserAddr stack) { rsp = raw(stack); }
    void set_result(long result) { rax = result; }
    long result() const { return rax; }
    void clear_result() { rax = -ENOSYS; }
    bool is_stepping() const { return (rflags & trap_flag) != 0; }

    // The entry code marks each system call as begun.
    bool mark_forwarded()
    {
        const bool is_fresh_call = error == NAGI_CALL_BEGUN;
        error -= is_fresh_call;
        return is_fresh_call;
    }

    bool was_forwarded() const { return error == NAGI_CALL_FORWARDED; }
    void end_call() { error = NAGI_CALL_ENDED; }

    void repeat_call()
    {
        rax = vector;
        rip -= 2;
        error = 0;
    }
};

// AMX's registers, in XCR0. A core traps their use, except while it runs a thread that may use them.
constexpr uint64_t tile_data = 1 << 18;
void trap_tiles();

constexpr uint64_t key_state = 1 << 9;

// The bytes that XSAVE writes for these features.
size_t vector_state_size(uint64_t features);

// What the last exception left, for the signal frame.
struct TrapRecord {
    uint64_t vector = 0, error = 0, address = 0;
};

class Context {
public:
    static constexpr size_t most_pages = KernelStack::most_pages;

    static void prepare_slots(size_t count) { KernelStack::prepare_slots(count); }
    static size_t pages_needed();
    void create(unsigned slot, std::span<const PhysAddr> pages, void (*main)());
    void inherit(Context& running);

    Registers& registers() { return *stack_.alias<Registers>(stack_.top() - sizeof(Registers)); }
    void set_thread_pointer(uint64_t pointer) { state_.fs_base = pointer; }

    static void switch_to(Context* from, Context* to, uint64_t& idle_stack_pointer);

    // The features, as in XCR0, that have state in this thread. Loading any other would trap.
    uint64_t vector_features() const
    {
        return features.vector_state & (uses_tiles_ ? ~uint64_t{0} : ~tile_data);
    }

    void start_using_large_vectors();
    void note_page_fault(UserAddr address);

    const void* state() const { return &state_; }
    void set_aside();
    void take_up()
    {
        if (state_.is_aside) [[unlikely]]
            take_up_again();
    }

    // Those components, in an XSAVE area that holds until the thread sleeps.
    std::byte* show_vectors(uint64_t components);
    void take_shown_vectors(uint64_t components);

    // See debugging.cpp. A status is as in DR6.
    static constexpr uint64_t stepped = 1 << 14;
    bool is_steered() const { return load_acquire(state_.is_steered) != 0; }
    void take_steered_registers();
    void start_debugging(bool steps);
    void stop_debugging();
    int note_debug_trap(uint64_t status); // Returns the signal's code.
    bool has_armed_breakpoints() const { return has_armed_breakpoints_; }
    uint64_t watchpoints_in(Range written) const; // Returns a status.

    TrapRecord last_trap;

private:
    void save();
    void load();
    void load_state();
    void take_up_again();
    void disarm_breakpoints();

    KernelStack stack_;
    uint64_t stack_pointer_ = 0;
    const CpuState* last_cpu_ = nullptr;
    bool uses_tiles_ = false;
    bool has_armed_breakpoints_ = false;
    nagi_thread_state state_{};
};

// These act on the running thread.
uint64_t read_thread_pointer();
void reset_vectors(); // But not the rights to protection keys.

} // namespace nagi::arch
