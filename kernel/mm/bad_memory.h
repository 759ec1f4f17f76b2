// Memory with an uncorrected error. Its contents are lost, and it is never used again.
#pragma once

#include "kernel/sched/thread.h"

namespace nagi {

// For an error that the thread's program has consumed, in any kind of memory. Has the page retired, and
// raises SIGBUS. It sleeps, as a page fault may.
void raise_bad_memory(Thread& self, PhysAddr address);

// The driver's orders, which every core gets at once.
void retire_page(PhysAddr page);
void retire_far_page(uint64_t loan, size_t index);

} // namespace nagi
