#pragma once

#include <memory>

#include "base/list.h"
#include "base/result.h"
#include "kernel/cpu/locked.h"
#include "kernel/link/linked_task.h"

namespace nagi {

// A lock whose holder may wait for Linux.
class Mutex {
public:
    struct Unlock {
        void operator()(Mutex* mutex) const { mutex->unlock(); }
    };
    using Hold = std::unique_ptr<Mutex, Unlock>;

    // Fails only if the thread is dismissed.
    Result<Hold> lock(LinkedTask& self);

private:
    bool try_lock() { return !held_.exchange(true); }
    bool spin();
    Result<void> wait(LinkedTask& self);
    void unlock();
    void wake_first();

    std::atomic<bool> held_ = false;
    std::atomic<unsigned> waiter_count_ = 0;
    Locked<List<LinkedTask, &LinkedTask::mutex_link>> waiters_;
};

} // namespace nagi
