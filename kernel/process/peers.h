#pragma once

#include "kernel/process/program.h"

namespace nagi {

// The address space of a process that the caller may read and write. Remote: it is not on this LWK.
Result<AddressSpace::Held> find_peer(Thread& self, int pid);

} // namespace nagi
