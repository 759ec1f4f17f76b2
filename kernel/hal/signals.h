// What a program's exceptions mean, and signal frames as Linux lays them out on this machine.
#pragma once

#include <array>

#include "base/signals.h"
#include "kernel/hal/context.h"
#include "kernel/hal/signal_stack.h"

namespace nagi {

struct FaultSignal {
    int number = 0;
    int code = 0;
    UserAddr address{};
    std::array<uint64_t, 2> details{}; // What follows the address in a siginfo_t.
    int error = 0;
};

// A signal whose handler is about to run.
struct Delivery {
    Delivery() {} // NOLINT(modernize-use-equals-default): that would have it zeroed first.

    std::array<uint64_t, 16> info; // A siginfo_t.
    SignalAction action;
    SignalSet old_mask;
};

} // namespace nagi

namespace nagi::arch {

struct Exception {
    enum Kind : uint8_t {
        Handled,
        Signal,
        BadMemory,    // The program has consumed an error in `page`.
        LargeVectors, // Its first use of them. `signal` is for a program that has not asked.
    };

    Kind kind = Handled;
    FaultSignal signal{};
    PhysAddr page{};
};

// For the running thread's exception, unless that is a page fault. It may read the program's memory.
Exception examine_exception(Context& context);

// What sigaltstack accepts.
size_t smallest_signal_stack(bool with_large_vectors);

// Makes the running thread enter the handler. On failure its registers are as they were.
Result<void> push_signal_frame(Context& context, const Delivery& signal, const SignalStack& alternate);

// What the frame at the stack pointer holds beside registers.
struct SavedSignalState {
    uint64_t mask;
    StackDescription alternate;
};
Result<SavedSignalState> peek_signal_frame(const Registers& registers);

Result<void> pop_signal_frame(Context& context);

// For a utility thread: the running thread's state, in the form in which the proxy runs it on Linux.
bool can_lend_state(const Context& context);
Result<void> lend_state(Context& context, UserAddr place);
Result<void> take_state_back(Context& context, UserAddr place);

} // namespace nagi::arch
