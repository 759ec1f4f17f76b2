// What a program leaves in a core, where another could find it by speculative execution.
#pragma once

namespace nagi::arch {

// Flushes this core's predictors, buffers, first-level cache, vector registers and stacks. It may have no
// thread, for that thread's vector state would be lost.
void forget_last_user();

void forget_branches();

} // namespace nagi::arch
