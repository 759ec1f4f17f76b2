// The LWK keeps actions and masks, and runs handlers. Linux keeps what is pending and chooses the thread, but
// for faults and for what a thread sends to its sibling.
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

// Takes a sibling's signal, or lets Linux act on the shadow. If a handler is to run, leaves that in the
// thread.
Result<void> fetch_signal(Thread& self);

// Fetches a signal if none is waiting, and makes the thread enter its handler.
void deliver_signal(Thread& self);

// For a call that changes what those signals would do. Gives Restart if a handler must run first.
Result<void> take_signals_in_flight(Thread& self, SignalSet concerned);

// Makes that the mask, unless a handler must run first.
inline Result<void> block_signals(Thread& self, SignalSet mask)
{
    TRY(take_signals_in_flight(self, mask));
    self.set_signal_mask(mask);
    return {};
}

// For a call that a signal has ended before it had any effect: Interrupted or Restart.
Errno restart_if_asked(const Thread& self);

// Returns false if Linux must send it.
bool send_to_sibling(Thread& self, int tid, int number);

} // namespace nagi
