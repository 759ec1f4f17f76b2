// Linux keeps dispositions, masks and pending sets, and chooses the thread. The LWK runs the handler.
#pragma once

#include "kernel/hal/signals.h"
#include "kernel/process/thread.h"

namespace nagi {

void raise_fault(Thread& self, FaultSignal fault);
void raise_fatal_fault(Thread& self, FaultSignal fault);

// `error` is from AddressSpace::handle_fault().
void raise_memory_fault(Thread& self, Errno error, UserAddr address);

// For an error that the thread's program has consumed, in any kind of memory. Has the page retired, and
// raises SIGBUS. It sleeps, as a page fault may.
void raise_bad_memory(Thread& self, PhysAddr address);

// Lets Linux act on the shadow. If a handler is to run, leaves the signal in the thread.
Result<void> fetch_signal(Thread& self);

// Fetches a signal if none is waiting, and makes the thread enter its handler.
void deliver_signal(Thread& self);

Result<void> set_signal_mask(Thread& self, uint64_t mask);

} // namespace nagi
