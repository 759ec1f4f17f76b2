// One core and its scheduler. There is no tick: the timer is armed only for a sleeper's deadline, or
// while a thread waits for its turn.
#pragma once

#include "kernel/sched/run_queue.h"
#include "kernel/sched/task.h"

namespace nagi {

class Core : public CoreLayer<Core, FrameCore> {
public:
    // `serve_linux` looks for Linux's wake-ups and orders, and must not sleep.
    static void set_up(void (*serve_linux)(Core&));

    uint64_t idle_cycles() const;

    // Does what other cores, Linux and the timer have asked for. Hold no spin lock.
    void serve();
    void timer_fired();

    // When to interrupt the running thread, in cycles. It takes effect with share_with_others().
    void set_alarm(uint64_t deadline) { alarm_ = deadline; }

    // These are for the running thread. It may be on another core when they return.
    bool is_crowded() const { return load_.load(std::memory_order_relaxed) > 1; }
    bool share_with_others(Task& self); // Returns whether it had to give way.
    void yield(Task& self);
    void block(Task& self, uint64_t deadline);
    [[noreturn]] void retire();
    void finish_switch();

    static void make_ready(Task& woken);

    // While it lives, the cores of woken threads are not yet interrupted. Put it around a lock that those
    // threads take next, or they would start only to spin. Do not sleep meanwhile.
    class LateWakeUps {
    public:
        LateWakeUps() : core_(current()) { core_.wakes_late_ = true; }
        LateWakeUps(const LateWakeUps&) = delete;
        ~LateWakeUps();

    private:
        Core& core_;
    };

    // Where a thread had best run: on `usual`, unless another allowed core has less to do.
    static Core& choose(const CpuSet& allowed, Core& usual);

    [[noreturn]] void run_idle();

private:
    enum class Leaving : uint8_t { Asleep, Ready, Dead };

    void enqueue(Task& ready);
    void change_load(int change);
    Task& wait_for_task();
    Task* steal();
    void halt();
    void begin_turn(Task& next);
    void end_turn(Task& last) const;
    bool must_give_way(Task& self);
    void give_way(Task& self);
    void switch_to(Task* next, Leaving how);
    void add_sleeper(Task& sleeper, uint64_t deadline);
    void remove_sleeper(Task& sleeper);
    void wake_sleepers();
    void arm_timer();

    static inline int64_t turn_cycles_;
    static inline void (*serve_linux_)(Core&);

    uint64_t idle_stack_pointer_ = 0;
    Task* previous_ = nullptr;
    Leaving previous_left_ = Leaving::Asleep;
    uint64_t turn_end_ = 0;
    uint64_t alarm_ = arch::never;
    uint64_t timer_armed_for_ = arch::never;
    bool timer_due_ = false;
    bool wakes_late_ = false;
    CpuSet to_wake_;
    std::atomic<uint64_t> idle_cycles_ = 0, idle_since_ = 0;

    alignas(64) Locked<RunQueue<Task>> queue_;
    std::atomic<int> load_ = 0;           // Threads that run or wait here.
    std::atomic<unsigned> job_index_ = 0; // Of those threads, or of the last.
    std::atomic<bool> preempt_ = false;
    std::atomic<bool> watches_load_ = false;            // It is halted, and a change of load wakes it.
    Locked<List<Task, &Task::sleeper_link_>> sleepers_; // Earliest first.
    std::atomic<uint64_t> next_wake_ = arch::never;

    // Of the job whose first core it is. While it is zero, an idle core need not look at the others.
    alignas(64) std::atomic<int> crowded_in_job_ = 0;
};

} // namespace nagi
