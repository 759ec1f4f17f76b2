#pragma once

#include "base/list.h"
#include "kernel/cpu/locked.h"
#include "kernel/hal/context.h"
#include "kernel/hal/interrupts.h"
#include "kernel/sched/job.h"

namespace nagi {

class Core;

// A thread as the scheduler knows it. LinkedTask, MemoryTask and Thread add what their layers keep for it.
class Task {
public:
    Task(const Task&) = delete;

    const Job& job() const { return job_; }
    arch::Registers& registers() { return context.registers(); }

    // The scheduler reads the first without a lock, and may see the old and the new together.
    const CpuSet& affinity() const { return affinity_; }
    CpuSet allowed_cpus();
    Result<void> allow_cpus(const CpuSet& wanted); // Invalid: it has none of the job's cores.
    Core& last_core() const { return *core_; }

    // Returns after a wake(), at the deadline in cycles, or for no reason.
    void sleep(uint64_t deadline = arch::never);
    bool is_asleep() const { return state_.load(std::memory_order_relaxed) == State::Asleep; }

    // The caller holds a lock that keeps the task from ending.
    void wake();
    void poke(); // Wakes it, and makes it leave its program to look for work.

    // Work is whatever must be looked at before the program runs again.
    void request_work() { work_.store(true); }
    bool has_work() const { return work_.load(std::memory_order_relaxed); }

    // Keeps the time for which it lives off the task's CPU clock.
    class OffTheClock {
    public:
        explicit OffTheClock(Task& task) : task_(task), was_running_(task.set_clock(false, arch::cycles())) {}
        OffTheClock(const OffTheClock&) = delete;
        ~OffTheClock()
        {
            if (was_running_)
                task_.set_clock(true, arch::cycles());
        }

    private:
        Task& task_;
        bool was_running_;
    };

    // What the scheduler needs from the layers above.
    virtual nagi_priority priority() const = 0;
    virtual bool set_clock(bool running, uint64_t now) = 0; // Returns whether it was running.
    virtual void take_core(Core& core) = 0;
    virtual void leave_core(Core& core, bool core_goes_idle) = 0;
    virtual void destroy() = 0; // After Core::retire(), on another stack.

protected:
    explicit Task(const Job& job) : job_(job) {}
    ~Task() = default;

    // The task is asleep until it is placed and woken. Then it starts in `main`, which must call begin().
    Result<void> create_stack(unsigned slot, void (*main)());
    void place(const CpuSet& allowed, Core& first_core);
    void begin();

    void take_work() { work_.exchange(false); }
    PhysAddr address_of_state() const { return physical(&state_); }

private:
    friend class Core;
    enum class State : uint8_t { Awake, Notified, Asleep = NAGI_THREAD_ASLEEP };

    std::array<frames::Owned, arch::Context::most_pages> stack_; // It outlives the context.

public:
    arch::Context context;

    // See RunQueue.
    int64_t turn_left = 0;
    uint64_t due = 0;
    Link<Task> queue_link;

private:
    const Job& job_;
    CpuSet affinity_;
    SpinLock affinity_lock_; // Taken last.
    std::atomic<Core*> core_ = nullptr;
    std::atomic<bool> on_core_ = false; // Its stack is in use, so no other core may run it.
    std::atomic<State> state_ = State::Asleep;
    std::atomic<bool> work_ = true;
    uint64_t wake_time_ = arch::never;
    Link<Task> sleeper_link_;
};

} // namespace nagi
