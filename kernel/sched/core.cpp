// What a core does apart from running threads: its timer, its halts and others' requests.
#include "kernel/sched/core.h"

#include "kernel/sched/clock.h"

namespace nagi {
namespace {

constexpr Nanoseconds turn_length = 3 * millisecond;

} // namespace

void Core::set_up(void (*serve_linux)(Core&))
{
    turn_cycles_ = clock::to_cycles(turn_length);
    serve_linux_ = serve_linux;
}

void Core::serve()
{
    arch::expect_no_spin_lock();
    serve_shootdowns();
    serve_linux_(*this);
    if (timer_due_)
        wake_sleepers();
}

void Core::halt()
{
    arm_timer();
    const uint64_t now = arch::cycles();
    arch::keep_up(*this, now, true);
    idle_since_.store(now, std::memory_order_relaxed);
    store_release(record().idle, 1);
    leave_kernel();
    is_halted.store(true, std::memory_order_release);
    if (arch::features.monitor) {
        watches_load_ = true;
        arch::wait_for_interrupt_or_store(&load_, [this] { return load_ == 0; });
        watches_load_ = false;
    } else {
        arch::wait_for_interrupt();
    }
    is_halted = false; // Either Tlb::flush() finds this and waits, or serve_shootdowns() finds its request.
    enter_kernel();
    store_release(record().idle, 0);
    idle_cycles_.store(idle_cycles(), std::memory_order_relaxed);
    idle_since_.store(0, std::memory_order_release);
}

uint64_t Core::idle_cycles() const
{
    const uint64_t since = idle_since_;
    return idle_cycles_ + (since != 0 ? arch::cycles() - since : 0);
}

void Core::timer_fired()
{
    counters().timer_interrupts++;
    timer_armed_for_ = arch::never;
    timer_due_ = true;
}

void Core::arm_timer()
{
    const uint64_t deadline = std::min({next_wake_.load(), is_crowded() ? turn_end_ : arch::never, alarm_});
    if (std::exchange(timer_armed_for_, deadline) != deadline)
        arch::set_timer(deadline);
}

void Core::add_sleeper(Task& sleeper, uint64_t deadline)
{
    const auto sleepers = sleepers_.lock();
    // Both a short sleep among long ones and a sleep like all the others take one step.
    const bool is_first = sleepers->empty() || deadline < sleepers->first()->wake_time_;
    Task* earlier = is_first ? nullptr : sleepers->last();
    while (earlier && earlier->wake_time_ > deadline)
        earlier = sleepers->before(*earlier);
    sleeper.wake_time_ = deadline;
    sleepers->insert_after(earlier, sleeper);
    next_wake_ = sleepers->first()->wake_time_;
}

void Core::remove_sleeper(Task& sleeper)
{
    const auto sleepers = sleepers_.lock();
    if (std::exchange(sleeper.wake_time_, arch::never) != arch::never)
        sleepers->remove(sleeper);
    next_wake_ = sleepers->empty() ? arch::never : sleepers->first()->wake_time_;
}

void Core::wake_sleepers()
{
    timer_due_ = false;
    const auto sleepers = sleepers_.lock();
    for (const uint64_t now = arch::cycles(); !sleepers->empty() && sleepers->first()->wake_time_ <= now;) {
        Task& due = *sleepers->pop_front();
        due.wake_time_ = arch::never;
        due.wake();
    }
    next_wake_ = sleepers->empty() ? arch::never : sleepers->first()->wake_time_;
}

} // namespace nagi
