// Backs ranges of LWK memory before they are touched. It needs no lock, so threads zero pages at once.
#pragma once

#include "kernel/mm/address_space.h"

namespace nagi {

// Backs new memory, if that is likely to save faults and unlikely to be a waste.
void back_ahead(Thread& self, Range range, const Attributes& attributes);

// Backs memory now, or gives NoMemory.
Result<void> populate(Thread& self, Range range, Pages::Need need = Pages::Need::Firm);

// As a read of each page would.
Result<void> touch_for_reading(Thread& self, Range range);

// As populate(), with huge pages alone. The range is made of whole ones.
Result<void> populate_huge(Thread& self, Range range);

} // namespace nagi
