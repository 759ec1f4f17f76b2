// Linux takes the memory of files and of shared mappings. It must place that as it would for the thread, and
// not by where the shadow runs.
#pragma once

#include "kernel/sched/core.h"

namespace nagi {

void tell_policy(Thread& self);

inline void keep_policy_known(Thread& self)
{
    if (self.node_known_to_linux != static_cast<int>(Core::current().record().node)) [[unlikely]]
        tell_policy(self);
}

// For a policy with weights. Invalid: Linux has no such mode.
Result<void> fetch_weights(Thread& self);

} // namespace nagi
