// Backs ranges of LWK memory before they are touched. It needs no lock, so threads zero pages at once.
#pragma once

#include "kernel/mm/address_space.h"

namespace nagi {

// Backs memory now, or gives NoMemory.
Result<void> populate(MemoryTask& self, Range range, Pages::Need need = Pages::Need::Firm);

// As a read of each page would.
Result<void> touch_for_reading(MemoryTask& self, Range range);

// As populate(), with huge pages alone. The range is made of whole ones.
Result<void> populate_huge(MemoryTask& self, Range range);

} // namespace nagi
