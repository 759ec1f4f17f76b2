// The lock of an address space's regions and page table.
#pragma once

#include "base/cpu_set.h"
#include "kernel/cpu/locked.h"
#include "kernel/mm/usage.h"

namespace nagi {

class PagesLock;

// A core keeps its share of the lock from one first touch to the next, and uses it by locking its lease. So
// threads that fault at once write nothing in common. The next writer ends all leases.
struct FaultLease {
    // As many as Linux lets a CPU leave uncounted.
    static constexpr int most_unpublished = 32;

    const PagesLock* lock = nullptr;
    Usage usage;

    void end()
    {
        usage.publish();
        lock = nullptr;
    }
};

class PagesLock : public SharedSpinLock {
public:
    void lock()
    {
        SharedSpinLock::lock();
        if (has_leases_.load(std::memory_order_relaxed)) [[unlikely]]
            end_leases();
    }

    // To the running core, which has a share now. `blank` has counted nothing.
    void grant_lease(const Usage& blank);
    bool has_leases() const { return has_leases_; }

private:
    void end_leases();

    std::atomic<bool> has_leases_ = false;
    CpuSet leased_to_; // Some may have moved on to another lock.
};

} // namespace nagi
