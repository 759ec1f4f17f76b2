// A thread's side of its mailbox. A fault uses the mailbox too, so copy a payload before touching the
// program's memory.
#pragma once

#include "base/own_calls.h"
#include "kernel/sched/thread.h"

namespace nagi::offload {

using Arguments = std::array<uint64_t, 6>;

// Gives Killed if the thread is dismissed, and Restart if a signal came before the request had any effect.
Result<long> ask(Thread& self, nagi_operation operation, const Arguments& arguments = {},
                 unsigned number = 0);
Result<long> await_answer(Thread& self);

// A system call of the LWK's own.
inline Result<long> perform(Thread& self, OwnCall number, const Arguments& arguments = {})
{
    return ask(self, NAGI_PERFORM, arguments, number);
}

// Lets Linux stop or freeze a thread that cannot run a handler now. Returns whether it had to.
bool lend_shadow_if_wanted(Thread& self);

} // namespace nagi::offload
