// Linux keeps dispositions, masks and pending sets, and chooses the thread. The LWK runs the handler.
#pragma once

#include "kernel/sched/thread.h"

namespace nagi {

struct FaultSignal {
    int number;
    int code;
    UserAddr address{};
    std::array<uint64_t, 2> details{}; // What follows the address in a siginfo_t.
    int error = 0;
};

void raise_fault(Thread& self, FaultSignal fault);
void raise_fatal_fault(Thread& self, FaultSignal fault);

// `error` is from AddressSpace::handle_fault().
void raise_memory_fault(Thread& self, Errno error, UserAddr address);

// Lets Linux act on the shadow. If a handler is to run, leaves the signal in the thread.
Result<void> fetch_signal(Thread& self);

// Fetches a signal if none is waiting, and makes the thread enter its handler.
void deliver_signal(Thread& self);

Result<void> set_signal_mask(Thread& self, uint64_t mask);

} // namespace nagi
