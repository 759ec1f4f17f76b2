// An atomic instruction across two cache lines locks the bus. Linux has the processor trap it, and unless
// told otherwise warns and lets the program go on.
#pragma once

#include "lwk/context.h"

namespace nagi::arch {

// Each returns whether the program may go on. The core then traps no more of them until its next boot.
bool excuse_alignment_fault(const Registers& registers);
bool excuse_bus_lock();

} // namespace nagi::arch
