#include "kernel/mm/pages_lock.h"

#include "kernel/mm/memory_core.h"

namespace nagi {

// The books of the old lease are still there: a space is emptied under its lock, which would have ended it.
[[gnu::noinline]] void PagesLock::grant_lease(const Usage& blank)
{
    MemoryCore& core = MemoryCore::current();
    leased_to_.add(core.cpu());
    has_leases_.store(true, std::memory_order_relaxed);
    const auto lease = core.fault_lease.lock();
    lease->end();
    *lease = {this, blank};
}

[[gnu::noinline]] void PagesLock::end_leases()
{
    leased_to_.for_each([this](unsigned cpu) {
        if (const auto lease = MemoryCore::with_cpu(cpu)->fault_lease.lock(); lease->lock == this)
            lease->end();
        leased_to_.remove(cpu);
    });
    has_leases_.store(false, std::memory_order_relaxed);
}

} // namespace nagi
