#pragma once

#include <atomic>
#include <cstdint>

#include <sched.h>

#include "comm/llc/support/card.h"
#include "comm/llc/support/inlining.h"
#include "relax.h"

namespace nagi::llc {

// For waits that are rare and short, on a thread that may share the caller's CPU.
template <class Condition> void spin_until(Condition condition)
{
    for (unsigned turns = 1; !condition(); ++turns)
        turns % 4096 == 0 ? static_cast<void>(sched_yield()) : arch::relax();
}

// A program's only calling thread, on a core of its own, takes this without entering the kernel.
class SpinLock {
public:
    enum class Holder : uint8_t { Nobody, Caller, Utility };

    void lock(Holder as = Holder::Caller)
    {
        if (!try_lock(as)) [[unlikely]]
            contend(as);
    }

    void unlock() { holder_.store(Holder::Nobody, std::memory_order_release); }
    Holder holder() const { return holder_.load(std::memory_order_relaxed); }

    void note_utility_cpu() { utility_cpu_.store(sched_getcpu(), std::memory_order_relaxed); }
    // On a card, any utility thread may come to any core.
    bool is_utility_cpu(int cpu) const
    {
        return is_on_card || cpu == utility_cpu_.load(std::memory_order_relaxed);
    }

private:
    bool try_lock(Holder as)
    {
        Holder expected = Holder::Nobody;
        return holder_.compare_exchange_strong(expected, as, std::memory_order_acquire);
    }

    // Another caller may need this CPU, or be in a long call of the system.
    OUT_OF_LINE void contend(Holder as)
    {
        for (unsigned turns = 1; holder() != Holder::Nobody || !try_lock(as); ++turns) {
            arch::relax();
            if (turns % 64 == 0 && (holder() == Holder::Caller || is_utility_cpu(sched_getcpu())))
                sched_yield();
        }
    }

    std::atomic<Holder> holder_ = Holder::Nobody;
    std::atomic<int> utility_cpu_ = -1;
};

// Lets go of a lock for a scope.
class Unlocked {
public:
    explicit Unlocked(SpinLock& lock) : lock_(lock), holder_(lock.holder()) { lock_.unlock(); }
    Unlocked(const Unlocked&) = delete;
    ~Unlocked() { lock_.lock(holder_); }

private:
    SpinLock& lock_;
    SpinLock::Holder holder_;
};

} // namespace nagi::llc
