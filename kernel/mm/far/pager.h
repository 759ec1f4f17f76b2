// Keeps a job that has far memory within its part of the partition. Hold no spin lock.
#pragma once

#include "kernel/mm/address_space.h"

namespace nagi::pager {

// Evicts until there is room for the next few pages. It stops with the errors that NAGI_HELP_PAGING takes.
Result<void> try_to_make_room(AddressSpace& space);

// The same with Linux's help. If that fails too, the next pages come from the reserve.
Result<void> make_room(Thread& self);

// As AddressSpace::resolve(), which it wraps.
Result<void> resolve(Thread& self, UserAddr address, Access access);

// MADV_COLD, MADV_PAGEOUT and MADV_WILLNEED.
void mark_cold(AddressSpace& space, Range range);
Result<void> push_out(Thread& self, Range range);
Result<void> bring_near(Thread& self, Range range);

} // namespace nagi::pager
