#pragma once

#include "kernel/hal/signals.h"
#include "kernel/mm/memory_task.h"
#include "kernel/process/actions.h"
#include "kernel/process/call_checks.h"
#include "kernel/process/futex_table.h"
#include "kernel/process/rseq.h"
#include "kernel/process/tracer.h"
#include "kernel/process/utility.h"

namespace nagi {

class Program;

// A thread as its program knows it.
class Thread final : public MemoryTask {
public:
    static Thread& of(Task& task) { return static_cast<Thread&>(task); }
    static Thread& current() { return of(*Cpu::current().task); }

    // The thread is asleep and unknown to others until publish(). `main` runs once it has a shadow.
    using Main = void (*)(Thread&);
    static Result<Thread*> create(Program& program, SignalActions::Held actions, Main main);
    void inherit(Thread& running);
    Result<void> publish(const CpuSet& allowed, Core& first_core, const Thread* parent = nullptr);

    Program& program() const;

    // Whether the other is a living thread of this one's process, or is about to be.
    bool has_sibling(const Thread& other) const;

    void set_tid_to_clear(UserAddr address);
    void return_to_program();

    Rseq rseq;
    SignalStack alternate_stack;
    CallChecks checks;
    Utility utility;
    UserAddr tid_to_set{};
    UserAddr tid_to_clear{};
    unsigned copy = 0; // Of the program, in its address space.

    std::atomic<uint64_t> cpu_ns_told = 0; // To its siblings.
    SignalActions::Held actions;
    struct Fault {
        FaultSignal signal;
        bool is_fatal; // Whatever the action.
    };
    std::optional<Fault> fault;     // It comes before any other signal.
    std::optional<Delivery> signal; // Accepted, and not yet on the program's stack.
    std::optional<UnseenResult> unseen_result;

    // Other cores must reach it, so it cannot lie on the stack.
    std::optional<FutexTable<Thread>::Waiter> futex_waiter;
    Link<Thread> program_link;

    Thread(AddressSpace& space, unsigned slot, Main main) : MemoryTask(space, slot), main_(main) {}

private:
    static void start();
    [[noreturn]] void end();
    void let_tracer_follow();

    void take_core(Core& core) override;
    void leave_core(Core& core, bool core_goes_idle) override;
    void destroy() override;

    Main main_;
    bool published_ = false;
    bool is_followed_ = false; // By a tracer, `mcexec --trace` or a perf event, or as a utility thread.
};

} // namespace nagi
