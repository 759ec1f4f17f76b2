// AMX's tiles add 8 KiB to each signal frame. So, as on Linux, a program must ask before it uses them.
#pragma once

#include "kernel/sched/thread.h"

namespace nagi::arch {

// The vector features, as in XCR0, that the thread's program may use.
Result<uint64_t> permitted_vectors(Thread& self);

// `feature` is the number of a bit in XCR0.
Result<void> request_vectors(Thread& self, uint64_t feature);

// A thread that has not asked touched a tile. Another thread of its program may have asked for it.
void handle_tile_trap(Thread& self);

} // namespace nagi::arch
