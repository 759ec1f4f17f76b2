#include "kernel/sched/task.h"

#include "kernel/sched/core.h"

namespace nagi {

Result<void> Task::create_stack(unsigned slot, void (*main)())
{
    std::array<PhysAddr, arch::Context::most_pages> pages;
    const size_t count = arch::Context::pages_needed();
    for (size_t page = 0; page < count; page++) {
        stack_[page] = TRY(frames::take_for_kernel());
        pages[page] = stack_[page]->address();
    }
    context.create(slot, std::span(pages).first(count), main);
    return {};
}

void Task::place(const CpuSet& allowed, Core& first_core)
{
    affinity_ = allowed;
    core_ = &first_core;
}

void Task::begin()
{
    Core::current().finish_switch();
    state_.exchange(State::Awake);
}

CpuSet Task::allowed_cpus()
{
    affinity_lock_.lock();
    const CpuSet allowed = affinity_;
    affinity_lock_.unlock();
    return allowed;
}

// Adding first keeps the set from being empty for a core that reads it meanwhile.
Result<void> Task::allow_cpus(const CpuSet& wanted)
{
    const CpuSet allowed = wanted & job_.cores;
    if (allowed.count() == 0)
        return Errno::Invalid;
    affinity_lock_.lock();
    allowed.for_each([&](unsigned cpu) { affinity_.add(cpu); });
    affinity_.for_each([&](unsigned cpu) {
        if (!allowed.contains(cpu))
            affinity_.remove(cpu);
    });
    affinity_lock_.unlock();
    poke();
    return {};
}

void Task::sleep(uint64_t deadline)
{
    State expected = State::Awake;
    if (state_.compare_exchange_strong(expected, State::Asleep)) {
        const OffTheClock asleep(*this);
        Core::current().block(*this, deadline);
    }
    // An exchange, so that we see all that a second waker has published.
    state_.exchange(State::Awake);
}

void Task::wake()
{
    if (state_.exchange(State::Notified) == State::Asleep)
        Core::make_ready(*this);
}

void Task::poke()
{
    request_work();
    wake();
    if (on_core_)
        last_core().interrupt();
}

} // namespace nagi
