#pragma once

#include "base/cpu_set.h"
#include "kernel/frames/frames.h"

namespace nagi {

// What all processes that descend from one mcexec have in common. Each address space has a copy.
struct Job {
    unsigned index = 0; // Of its first core.
    CpuSet cores;
    NodeSet core_nodes = 0;
    uint64_t flags = 0; // enum nagi_job_flag
    size_t heap_step = page_size;
};

} // namespace nagi
