// A thread's part in its perf events. See struct nagi_meter.
#include "kernel/hal/counters.h"
#include "kernel/link/linked_task.h"
#include "kernel/sched/core.h"

namespace nagi {

[[gnu::noinline]] void LinkedTask::run_meter(bool running)
{
    nagi_meter& meter = mailbox_.meter;
    if (running) {
        request_work();
        if (meter.counter_count != 0)
            arch::start_counters(meter);
    } else {
        Core::current().set_alarm(arch::never);
        if (meter.counter_count != 0)
            arch::stop_counters(meter);
    }
}

void LinkedTask::note_interruption()
{
    was_interrupted_ = true;
    const OffTheClock saves_counters(*this);
}

bool LinkedTask::is_sample_due(uint64_t run_cycles) const
{
    const nagi_meter& meter = mailbox_.meter;
    return run_cycles >= meter.due_cycles || mailbox_.faults >= meter.due_faults ||
           mailbox_.sleeps + mailbox_.preemptions >= meter.due_switches ||
           mailbox_.migrations >= meter.due_migrations ||
           std::ranges::any_of(std::span(meter.counters, meter.counter_count),
                               [](const nagi_counter& counter) { return counter.value >= 0; });
}

[[gnu::noinline]] void LinkedTask::give_sample_if_due()
{
    const bool was_in_program = std::exchange(was_interrupted_, false);
    const uint64_t now = arch::cycles(), run_cycles = mailbox_.run_cycles + (now - mailbox_.running_since);
    if (is_sample_due(run_cycles))
        std::ignore = ask(NAGI_SAMPLE, {was_in_program, raw(last_fault_)});
    else if (const uint64_t due = mailbox_.meter.due_cycles; due != arch::never)
        Core::current().set_alarm(now + (due - run_cycles));
}

} // namespace nagi
