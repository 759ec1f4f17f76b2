#pragma once

#include "kernel/mm/memory_core.h"
#include "kernel/process/random.h"

namespace nagi {

// What the process layer keeps for each core.
struct ProcessCore : CoreLayer<ProcessCore, MemoryCore> {
    alignas(64) Random random;
};

} // namespace nagi
