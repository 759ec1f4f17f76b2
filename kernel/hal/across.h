// No locked instruction may cross PCIe. So a card maps Linux's memory read-only, and makes each store there
// after its fault.
#pragma once

#include <optional>

#include "kernel/hal/program_memory.h"
#include "kernel/hal/signals.h"

namespace nagi::arch {

// Runs the instruction at which the running thread has faulted, in its program or in a copy by the LWK. Of a
// long one it may run a part. Gives the trap that is due afterwards, if any. Beside the errors of `memory`,
// NotSupported: it cannot make that store. Again: the processor is to try once more.
Result<std::optional<FaultSignal>> emulate_store(Context& context, Registers& registers,
                                                 ProgramMemory& memory);

// Through the direct map. What the processor would move in one piece crosses in one.
void store_across(PhysAddr to, std::span<const std::byte> from);
void load_across(PhysAddr from, std::span<std::byte> to);

} // namespace nagi::arch
