// The proxy locks mirrored pages, so that Linux does not move them and interrupt us. Hold the layout lock.
#pragma once

#include "kernel/mm/address_space.h"

namespace nagi {

bool should_keep_in_place(AddressSpace& space, size_t size);
void keep_in_place(MemoryTask& self, Range range);
void stop_keeping_in_place(MemoryTask& self); // When those locks have used up the limit of the program's own.

// Some calls refuse locked memory. This lifts the lock meanwhile, unless it is the program's own.
Result<long> perform_unlocked(MemoryTask& self, const Piece& piece, OwnCall number,
                              const Arguments& arguments);

} // namespace nagi
