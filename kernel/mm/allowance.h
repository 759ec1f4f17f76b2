// A cgroup's limit reaches the LWK as an allowance for each address space, which the driver raises on
// request.
#pragma once

#include "kernel/mm/address_space.h"

namespace nagi::allowance {

// Returns when the process may take another page. That may cost it, or another in its cgroup, its life.
inline Result<void> secure_fault(MemoryTask& self)
{
    while (!nagi_can_afford_fault(&self.space().record()))
        TRY(self.ask(NAGI_ASK_ALLOWANCE));
    return {};
}

// For memory that the process can do without.
inline bool has_room_for(MemoryTask& self, size_t bytes)
{
    const nagi_space_record& record = self.space().record();
    return !self.space().is_watched() || nagi_can_afford(&record, bytes) ||
           (self.ask(NAGI_ASK_ALLOWANCE, {bytes}) && nagi_can_afford(&record, bytes));
}

} // namespace nagi::allowance
