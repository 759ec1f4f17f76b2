#pragma once

#include <optional>

#include "base/cpu_set.h"
#include "base/list.h"
#include "kernel/mm/policy.h"
#include "kernel/process/rseq.h"
#include "kernel/process/screen.h"
#include "kernel/process/signal_stack.h"
#include "kernel/sched/futex_table.h"
#include "lwk/apic.h"
#include "lwk/context.h"

namespace nagi {

class AddressSpace;
class Core;

// It ends only when it is dismissed, since until then the driver may use its mailbox.
class Thread {
public:
    static Thread& current() { return *arch::this_cpu().thread; }

    // The thread is asleep and unknown to others until publish(). `main` runs once it has a shadow.
    using Main = void (*)(Thread&);
    static Result<Thread*> create(AddressSpace& space, Main main);
    Result<void> publish(const CpuSet& allowed, Core& first_core, const Thread* parent = nullptr);
    void destroy();

    AddressSpace& space() const { return space_; }
    arch::Registers& registers() { return context.registers(); }
    int tid() const { return load_acquire(mailbox.tid); }

    nagi_priority priority() const { return mailbox.priority; }
    void set_tid_to_clear(UserAddr address);

    CpuSet allowed_cpus();
    Result<void> allow_cpus(const CpuSet& wanted); // Invalid: it has none of the job's cores.

    // Returns after a wake(), at the deadline in cycles, or for no reason.
    void sleep(uint64_t deadline = arch::never);

    // The caller holds a lock that keeps the thread from ending.
    void wake();
    void poke(); // Wakes it, and makes it leave its program to look for work.
    void dismiss();

    bool is_asleep() const { return state_.load(std::memory_order_relaxed) == State::Asleep; }
    bool is_dismissed() const { return load_acquire(mailbox.dismissed) != 0; }
    bool needs_attention() const { return load_acquire(mailbox.attention) != 0; }

    // Between the steps of a long call, with no spin lock held. Gives Killed if the thread is dismissed.
    Result<void> pause_for_breath() const;

    // Work is whatever must be looked at before the program runs again.
    void request_work() { work_.store(true); }
    bool has_work() const { return work_.load(std::memory_order_relaxed); }
    void return_to_program();

    // Keeps the time for which it lives off the thread's CPU clock.
    class OffTheClock {
    public:
        explicit OffTheClock(Thread& thread, uint64_t now = arch::cycles())
            : thread_(thread), was_running_(thread.set_clock(false, now))
        {
        }
        OffTheClock(const OffTheClock&) = delete;
        ~OffTheClock()
        {
            if (was_running_)
                end(arch::cycles());
        }

        void end(uint64_t now) { thread_.set_clock(std::exchange(was_running_, false), now); }

    private:
        Thread& thread_;
        bool was_running_;
    };

    nagi_mailbox mailbox{};
    arch::Context context;

    // The program's settings.
    CpuSet affinity; // The scheduler reads it without the lock, and may see the old and the new together.
    Rseq rseq;
    Policy policy;
    int node_known_to_linux = -1; // Where it ran when its shadow last got its policy.
    SignalStack alternate_stack;
    Screen screen;
    UserAddr tid_to_set{};
    UserAddr tid_to_clear{};
    bool is_guest = false; // Its process is not the one that its address space was made for.
    unsigned copy = 0;     // Of the program, in its address space.

    std::optional<nagi_signal> signal; // Taken from Linux, and not yet on the program's stack.

    // What other cores must reach cannot lie on the stack: see KernelStack.
    std::optional<FutexTable<Thread>::Waiter> futex_waiter;
    Link<Thread> mutex_link;

    uint32_t failed_polls = 0;
    bool has_posted_events = false; // To a watcher of its memory, and must wait until they are read.

    // The scheduler's.
    std::atomic<Core*> core = nullptr;
    std::atomic<bool> on_core = false; // Its stack is in use, so no other core may run it.
    int64_t turn_left = 0;
    uint64_t wake_time = arch::never;
    uint64_t due = 0; // See RunQueue.
    Link<Thread> queue_link, sleeper_link, space_link;

    Thread(AddressSpace& space, Main main) : space_(space), main_(main) {}

private:
    enum class State : uint8_t { Awake, Notified, Asleep };

    static void begin();
    [[noreturn]] void end();
    bool set_clock(bool running, uint64_t now);

    AddressSpace& space_;
    Main main_;
    SpinLock affinity_lock_; // Taken last.
    bool published_ = false;
    std::atomic<State> state_ = State::Asleep;
    std::atomic<bool> work_ = true;
};

} // namespace nagi
