// With --pvas, mcexec stays on Linux as the parent of the program's copies.
#pragma once

#include "mcexec/job.h"

namespace nagi {

// Returns only in a child, which is to become the first copy, with the start record filled in.
void fork_and_supervise(unsigned copies, const Job& job, StartRecord& start);

} // namespace nagi
