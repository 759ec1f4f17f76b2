#include "kernel/link/mutex.h"

#include "kernel/sched/clock.h"
#include "kernel/sched/core.h"

namespace nagi {

Result<Mutex::Hold> Mutex::lock(LinkedTask& self)
{
    if (!try_lock() && !spin()) [[unlikely]]
        TRY(wait(self));
    return Hold(this);
}

// A holder that does not need Linux is done in less time than a sleep and a wake-up take.
bool Mutex::spin()
{
    constexpr Nanoseconds patience = 5000;
    const uint64_t end = arch::cycles() + clock::to_cycles(patience);
    spin_while([&] { return held_.load(std::memory_order_relaxed) && arch::cycles() < end; });
    return try_lock();
}

Result<void> Mutex::wait(LinkedTask& self)
{
    waiters_.lock()->push_back(self);
    waiter_count_++; // Either unlock() sees this, or we see the lock free.
    bool taken = false;
    while (!self.is_dismissed() && !(taken = try_lock())) {
        // The holder may be stopped, and the process is not stopped until we are too.
        if (!self.lend_shadow_if_wanted())
            self.sleep();
    }
    self.request_work(); // For a signal that came meanwhile.
    waiter_count_--;
    waiters_.lock()->remove(self);
    if (taken)
        return {};
    wake_first();
    return Errno::Killed;
}

void Mutex::unlock()
{
    held_ = false;
    if (waiter_count_ != 0) [[unlikely]]
        wake_first();
}

void Mutex::wake_first()
{
    const Core::LateWakeUps late;
    const auto waiters = waiters_.lock();
    if (!waiters->empty())
        waiters->first()->wake();
}

} // namespace nagi
