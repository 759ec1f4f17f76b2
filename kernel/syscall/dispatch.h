#pragma once

#include "kernel/process/thread.h"

namespace nagi {

// Makes the call and prepares the return to the program. Says whether the quick way back will do: only
// the result has changed in the registers.
using CallHandler = bool (*)(Thread&, arch::Registers&);
extern const std::array<CallHandler, NAGI_SYSCALL_SLOTS> call_handlers;

// For a number past the table, or a thread whose calls are checked.
bool dispatch_with_care(Thread& self, arch::Registers& registers);

// Whether the shadow makes the very call that the program did.
bool is_made_by_linux(unsigned number);

// Whether it could, although the LWK mostly spares it that.
bool is_shortcut(unsigned number);

// Shows the current call, if the job is traced, for one that may never return.
void trace_departure(Thread& self);

inline bool dispatch_system_call(Thread& self, arch::Registers& registers)
{
    nagi_core_record& record = *arch::this_record();
    const unsigned number = registers.call_number();
    store_release(record.in_kernel, 1);
    record.counters.syscalls++;
    if (number >= self.checks.open_below()) [[unlikely]]
        return dispatch_with_care(self, registers);
    record.calls.all[number]++;
    return call_handlers[number](self, registers);
}

} // namespace nagi
