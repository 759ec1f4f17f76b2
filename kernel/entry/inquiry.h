// The facts that a proxy shows in /proc.
#pragma once

#include "kernel/process/program.h"

namespace nagi {

// `inquiry` is an enum nagi_inquiry. It and the argument come from a user.
Result<void> inquire(AddressSpace& space, uint64_t inquiry, uint64_t argument, nagi_payload& answer);

} // namespace nagi
