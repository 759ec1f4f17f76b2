// One core and its scheduler. There is no tick: the timer is armed only for a sleeper's deadline, or
// while a thread waits for its turn.
#pragma once

#include "kernel/lib/locked.h"
#include "kernel/mm/far/core_state.h"
#include "kernel/mm/tag_cache.h"
#include "kernel/sched/run_queue.h"
#include "kernel/sched/thread.h"

namespace nagi {

class Tlb;

class Core : public arch::Cpu {
public:
    static void create_all();
    static Core& current() { return static_cast<Core&>(arch::this_cpu()); }
    static Core& at_index(unsigned index);
    static Core* with_cpu(unsigned cpu); // Null if Linux's CPU of that number is not ours.

    unsigned index() const { return index_; }
    unsigned cpu() const { return record().cpu; }
    nagi_core_record& record() const { return *Cpu::record; }
    nagi_core_counters& counters() const { return record().counters; }
    uint64_t idle_cycles() const;

    // Linux's watchdog reads these.
    void enter_kernel() const { store_release(record().in_kernel, 1); }
    void leave_kernel() const { store_release(record().in_kernel, 0); }
    void show_progress() const { store_release(record().progress, record().progress + 1); }

    // Makes another core call serve().
    void interrupt() const;

    // Does what other cores, Linux and the timer have asked for. Hold no spin lock.
    void serve();
    void timer_fired();

    // These are for the running thread. It may be on another core when they return.
    bool is_crowded() const { return load_.load(std::memory_order_relaxed) > 1; }
    void share_with_others(Thread& self);
    void yield(Thread& self);
    void block(Thread& self, uint64_t deadline);
    [[noreturn]] void retire(Thread& self);
    void finish_switch();

    static void make_ready(Thread& thread);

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

    FrameCache frame_cache;
    std::array<uint8_t, NAGI_MAX_NODES> node_weights{}; // For interleaving, as its job last heard of them.
    std::atomic<size_t> filter_bytes = 0;               // Of the job whose first core it is.
    FarState far;
    uint64_t spins = 0, long_work_seen = 0;
    std::atomic<uint64_t> long_work_steps = 0;
    TagCache tags;
    Tlb* tlb = nullptr; // Of the address space that is loaded.
    alignas(64) std::atomic<uint64_t> flushes_asked = 0;
    std::atomic<uint64_t> flushes_done = 0;
    std::atomic<bool> is_halted = false; // It will call serve() before it uses a program's address.

private:
    enum class Leaving : uint8_t { Asleep, Ready, Dead };

    void enqueue(Thread& thread);
    void change_load(int change);
    Thread& wait_for_thread();
    Thread* steal();
    void halt();
    void begin_turn(Thread& thread);
    void end_turn(Thread& thread) const;
    bool must_give_way(Thread& self);
    void give_way(Thread& self);
    void switch_to(Thread* next, Leaving how);
    void add_sleeper(Thread& thread, uint64_t deadline);
    void remove_sleeper(Thread& thread);
    void wake_sleepers();
    void arm_timer();

    static inline int64_t turn_cycles_;

    unsigned index_ = 0;
    uint64_t idle_stack_pointer_ = 0;
    Thread* previous_ = nullptr;
    Leaving previous_left_ = Leaving::Asleep;
    uint64_t turn_end_ = 0;
    uint64_t timer_armed_for_ = arch::never;
    bool timer_due_ = false;
    bool wakes_late_ = false;
    CpuSet to_wake_;
    std::atomic<uint64_t> idle_cycles_ = 0, idle_since_ = 0;

    alignas(64) Locked<RunQueue<Thread>> queue_;
    std::atomic<int> load_ = 0; // Threads that run or wait here.
    std::atomic<bool> preempt_ = false;
    std::atomic<bool> watches_load_ = false;               // It is halted, and a change of load wakes it.
    Locked<List<Thread, &Thread::sleeper_link>> sleepers_; // Earliest first.
    std::atomic<uint64_t> next_wake_ = arch::never;
};

} // namespace nagi
