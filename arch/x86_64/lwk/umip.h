#pragma once

#include "kernel/sched/thread.h"

namespace nagi::arch {

// After a protection fault. If it was for SGDT or one of its kin, gives the program the harmless answer
// that Linux gives, and returns true.
bool answer_secret_store(Thread& self);

} // namespace nagi::arch
