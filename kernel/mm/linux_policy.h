// Linux takes the memory of files and of shared mappings. It must place that as it would for the thread, and
// not by where the shadow runs.
#pragma once

#include "kernel/mm/memory_core.h"
#include "kernel/mm/memory_task.h"

namespace nagi {

void tell_policy(MemoryTask& self);

inline void keep_policy_known(MemoryTask& self)
{
    if (self.node_known_to_linux != static_cast<int>(MemoryCore::current().record().node)) [[unlikely]]
        tell_policy(self);
}

// For a policy with weights. Invalid: Linux has no such mode.
Result<void> fetch_weights(MemoryTask& self);

} // namespace nagi
