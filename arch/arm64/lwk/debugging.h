#pragma once

#include "kernel/hal/signals.h"

namespace nagi::arch {

// Once on each core, whose debug registers are locked and hold anything when it is turned on.
void reset_debugging();

// For a program's breakpoint, watchpoint, single step or BRK.
FaultSignal signal_for_debug_trap(Registers& registers);

} // namespace nagi::arch
