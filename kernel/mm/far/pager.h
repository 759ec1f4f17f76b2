// Keeps a job that has far memory within its part of the partition. Hold no spin lock.
#pragma once

#include "kernel/mm/address_space.h"

namespace nagi::pager {

// Evicts until there is room for the next few pages. It stops with the errors that NAGI_HELP_PAGING takes.
Result<void> try_to_make_room(AddressSpace& space);

// The same with Linux's help. If that fails too, the next pages come from the reserve.
Result<void> make_room(MemoryTask& self);

// As AddressSpace::resolve(), which it wraps.
Result<void> resolve(MemoryTask& self, UserAddr address, Access access);

// After a page has come back: the rest of its block, and the next if the program goes in order.
void read_around(MemoryTask& self, UserAddr address);

// MADV_PAGEOUT and MADV_WILLNEED.
Result<void> push_out(MemoryTask& self, Range range);
Result<void> bring_near(MemoryTask& self, Range range);

} // namespace nagi::pager
