// Some registers, such as AMX's tiles, add kilobytes to each signal frame. So, as on Linux, a program must
// ask before it uses them.
#pragma once

#include "kernel/process/thread.h"

namespace nagi {

Result<bool> may_use_large_vectors(Thread& self);

// NoSpace: a thread's alternate stack is too small for them.
Result<void> allow_large_vectors(Thread& self);

} // namespace nagi
