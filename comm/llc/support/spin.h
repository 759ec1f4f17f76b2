#pragma once

#include <atomic>

#include <sched.h>

#include "comm/llc/support/inlining.h"
#include "tools/spin.h"

namespace nagi::llc {

// For waits that are rare and short, on a thread that may share the caller's CPU.
template <class Condition> void spin_until(Condition condition)
{
    for (unsigned turns = 1; !condition(); ++turns)
        turns % 4096 == 0 ? static_cast<void>(sched_yield()) : arch::relax();
}

// A thread with a core of its own takes this without entering the kernel.
class SpinLock {
public:
    bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
    void unlock() { held_.store(false, std::memory_order_release); }

    void lock()
    {
        if (!try_lock()) [[unlikely]]
            contend();
    }

    // Two of its users have been seen on this CPU, so whoever waits there may be in the holder's way.
    void note_rival_cpu(int cpu) { rival_cpu_.store(cpu, std::memory_order_relaxed); }

private:
    OUT_OF_LINE void contend()
    {
        for (unsigned turns = 1; held_.load(std::memory_order_relaxed) || !try_lock(); ++turns) {
            arch::relax();
            if (turns % (1U << 22) == 0 || (turns % 256 == 0 && sched_getcpu() == rival_cpu_))
                sched_yield();
        }
    }

    std::atomic<bool> held_ = false;
    std::atomic<int> rival_cpu_ = -1;
};

// Lets go of a lock for a scope.
class Unlocked {
public:
    explicit Unlocked(SpinLock& lock) : lock_(lock) { lock_.unlock(); }
    Unlocked(const Unlocked&) = delete;
    ~Unlocked() { lock_.lock(); }

private:
    SpinLock& lock_;
};

} // namespace nagi::llc
