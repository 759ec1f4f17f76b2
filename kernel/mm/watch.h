// A thread's side of userfaultfd. The driver has the descriptors and their queues.
#pragma once

#include "kernel/mm/address_space.h"

namespace nagi::watch {

// After a fault has given Watched. The access is then to be tried again. Io: the watcher will not serve it.
enum class Origin : uint8_t { Program, Call };
Result<void> await_page(MemoryTask& self, UserAddr address, Access access, Origin origin);

// For an access by the LWK itself.
inline Result<void> handle_fault_in_call(MemoryTask& self, UserAddr address, Access access)
{
    const auto outcome = self.space().handle_fault(self, address, access);
    return outcome.error() == Errno::Watched ? await_page(self, address, access, Origin::Call) : outcome;
}

inline uint64_t bit_of(const Attributes& attributes) { return uint64_t{1} << attributes.watcher; }

// The thread waits for the readers only on its way back to the program, since they may need the layout lock.
enum class Event : uint8_t { Moved = 0x14, Discarded, Unmapped }; // As UFFD_EVENT_REMAP and the next.
void post(MemoryTask& self, uint64_t watchers, Event event, Range range, UserAddr new_start = {});
void await_readers(MemoryTask& self);

} // namespace nagi::watch
