// The copies of a program in one address space. Without PVAS there is one.
#pragma once

#include "kernel/process/thread.h"

namespace nagi::copies {

// These two are for the thread that loads the program, with the layout lock held.
Result<void> become(Thread& self, const nagi_copy& copy);
Result<void> start(Thread& self, const nagi_copy& copy);

// Forwards the thread's exit_group, and leaves the address space fit for the other copies.
Result<long> end(Thread& self);

} // namespace nagi::copies
