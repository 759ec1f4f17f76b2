// Interrupts are off in the LWK, so a spin lock's holder is never preempted. It must not sleep.
// Lock order: registry, pages, fault lease, far tier, thread list, futex bucket, mutex, thread slot, thread
// ids, sleepers, run queue, a shared frame's size, stock of frames, frame pool. A parent's pages come before
// its child's.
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

// Cores get it in the order in which they came, and all but the next one wait on a line of their own.
class SpinLock {
public:
    void lock()
    {
        if (last_in_line_.load(std::memory_order_relaxed) != 0 ||
            held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
            wait_in_line();
        arch::note_spin_locks(+1);
    }
    void unlock()
    {
        arch::note_spin_locks(-1);
        held_.store(false, std::memory_order_release);
    }

private:
    void wait_in_line();
    void take_when_free()
    {
        do
            spin_while([this] { return held_.load(std::memory_order_relaxed); });
        while (held_.exchange(true, std::memory_order_acquire));
    }

    std::atomic<bool> held_ = false;
    std::atomic<uint16_t> last_in_line_ = 0; // A core's index plus one.
};

// One writer, or many readers. A writer that waits keeps new readers out, and those wait in line with
// writers.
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
        if (state_.fetch_add(reading) & writing) [[unlikely]] {
            state_ -= reading;
            writer_.lock();
            state_ += reading;
            writer_.unlock();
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
