// Memory with an uncorrected error. Its contents are lost, and it is never used again.
#pragma once

#include "base/address.h"

namespace nagi {

// The driver's orders, which every core gets at once.
void retire_page(PhysAddr page);
void retire_far_page(uint64_t loan, size_t index);

} // namespace nagi
