#pragma once

#include <linux/sched.h>

#include "kernel/process/thread.h"

namespace nagi {

// Makes a thread or a process. The proxy does the same to itself, so Linux judges the flags.
Result<long> clone(Thread& self, const clone_args& arguments, bool is_clone3);

} // namespace nagi
