// What /proc/PID/pagemap tells of LWK memory, and what /proc/PID/clear_refs makes it forget.
#pragma once

#include "kernel/mm/address_space.h"

namespace nagi {

void describe_pages(AddressSpace& space, UserAddr start, nagi_page_facts& facts);

// `what` is an enum nagi_use.
void forget_use(AddressSpace& space, uint64_t what);

} // namespace nagi
