// Interrupts are off in the LWK, so a spin lock's holder is never preempted. It must not sleep.
// Lock order: registry, pages, fault lease, far tier, thread list, futex bucket, mutex, thread slot, thread ids, sleepers,
// run queue, a shared frame's size, stock of frames, frame pool. A parent's pages come before its child's.
#pragma once

#include <atomic>

#include "kernel/hal/checks.h"

namespace nagi {

// One turn of any busy wait. It serves shootdowns, since the core that we wait for may be waiting for us.
void spin_once();

// One step of a long task under a lock. Neither this core nor one that waits for it then looks hung.
void show_long_work();

template <class Condition> void spin_while(Condition holds)
{
    while (holds())
        spin_once();
}

class SpinLock {
public:
    void lock()
    {
        while (held_.exchange(true, std::memory_order_acquire))
            [[unlikely]] spin_while([this] { return held_.load(std::memory_order_relaxed); });
        arch::note_spin_locks(+1);
    }
    void unlock()
    {
        arch::note_spin_locks(-1);
        held_.store(false, std::memory_order_release);
    }

private:
    std::atomic<bool> held_ = false;
};

// One writer, or many readers. A writer that waits keeps new readers out.
class SharedSpinLock {
public:
    void lock()
    {
        writer_.lock();
        if (state_.fetch_add(writing) != 0) [[unlikely]]
            spin_while([this] { return state_.load(std::memory_order_acquire) != writing; });
    }
    void unlock()
    {
        state_ -= writing;
        writer_.unlock();
    }

    void lock_shared()
    {
        while (state_.fetch_add(reading) & writing)
            [[unlikely]]
            {
                state_ -= reading;
                spin_while([this] { return state_.load(std::memory_order_relaxed) & writing; });
            }
        arch::note_spin_locks(+1);
    }
    void unlock_shared()
    {
        arch::note_spin_locks(-1);
        state_ -= reading;
    }

private:
    static constexpr unsigned writing = 1, reading = 2;

    SpinLock writer_;
    std::atomic<unsigned> state_ = 0;
};

// The lock holds the data, and a guard is the only way in.
template <class T, class Lock = SpinLock> class Locked {
public:
    class Guard {
    public:
        explicit Guard(Locked& owner) : owner_(owner) { owner_.lock_.lock(); }
        Guard(const Guard&) = delete;
        ~Guard() { owner_.lock_.unlock(); }
        T* operator->() const { return &owner_.data_; }
        T& operator*() const { return owner_.data_; }

    private:
        Locked& owner_;
    };

    class SharedGuard {
    public:
        explicit SharedGuard(Locked& owner) : owner_(owner) { owner_.lock_.lock_shared(); }
        SharedGuard(const SharedGuard&) = delete;
        ~SharedGuard() { owner_.lock_.unlock_shared(); }
        const T* operator->() const { return &owner_.data_; }
        const T& operator*() const { return owner_.data_; }

    private:
        Locked& owner_;
    };

    [[nodiscard]] Guard lock() { return Guard(*this); }
    [[nodiscard]] SharedGuard share() { return SharedGuard(*this); }

    // For the parts of T that are atomic or never change.
    const T& unlocked() const { return data_; }
    Lock& bare_lock() { return lock_; }

private:
    Lock lock_;
    T data_{};
};

} // namespace nagi
