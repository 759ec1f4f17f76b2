// Signal frames, laid out as Linux lays them out.
#pragma once

#include "ihk/abi/request.h"
#include "kernel/process/signal_stack.h"
#include "lwk/context.h"

namespace nagi::arch {

// What sigaltstack accepts.
size_t smallest_signal_stack(bool with_large_vectors);

// Makes the running thread enter the handler. On failure its registers are as they were.
Result<void> push_signal_frame(Context& context, const nagi_signal& signal, const SignalStack& alternate);

// What the frame at the stack pointer holds beside registers.
struct SavedSignalState {
    uint64_t mask;
    StackDescription alternate;
};
Result<SavedSignalState> peek_signal_frame(const Registers& registers);

Result<void> pop_signal_frame(Context& context);

} // namespace nagi::arch
