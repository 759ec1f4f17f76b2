// The start of a program, by mcexec or by exec.
#pragma once

#include "kernel/process/thread.h"

namespace nagi {

// Makes an empty address space, and a thread that will ask its shadow what to put there.
Result<Thread*> create_process(const nagi_birth& birth);

// What it would keep through an exec.
nagi_inherited inherited_from(Thread& thread, bool holds_filter);

// Ends an address space that the driver has not been told of.
void abandon(Program& program);

} // namespace nagi
