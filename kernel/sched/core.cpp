// What a core does apart from running threads: its timer, its halts and others' requests.
#include "kernel/sched/core.h"

#include "kernel/mm/tlb.h"
#include "kernel/offload/control.h"
#include "kernel/sched/clock.h"
#include "lwk/upkeep.h"

namespace nagi {
namespace {

constexpr Nanoseconds turn_length = 3 * millisecond;
constexpr unsigned spins_between_looks = 1 << 14;

std::array<Core*, NAGI_MAX_CPUS> by_index, by_cpu;

} // namespace

void spin_once()
{
    Core& self = Core::current();
    Tlb::serve_shootdowns(self);
    if (++self.spins % spins_between_looks == 0) {
        uint64_t steps = 0;
        for (unsigned index = 0; index < boot_record->core_count; index++)
            steps += Core::at_index(index).long_work_steps.load(std::memory_order_relaxed);
        if (std::exchange(self.long_work_seen, steps) != steps)
            self.show_progress();
    }
    arch::relax();
}

void show_long_work()
{
    Core& self = Core::current();
    self.long_work_steps.store(self.long_work_steps + 1, std::memory_order_relaxed);
    self.show_progress();
}

void Core::create_all()
{
    turn_cycles_ = clock::to_cycles(turn_length);
    unsigned highest_cpu = 0;
    for (unsigned index = 0; index < boot_record->core_count; index++) {
        auto& record = *direct<nagi_core_record>(PhysAddr{boot_record->cores[index]});
        Core& core = *new (direct(take_boot_memory(sizeof(Core), record.node))) Core;
        core.Cpu::record = &record;
        core.index_ = index;
        arch::allocate_cpu(core, index);
        by_index[index] = by_cpu[record.cpu] = &core;
        highest_cpu = std::max(highest_cpu, record.cpu);
    }
    CpuSet::words_in_use = highest_cpu / 64 + 1;
}

Core& Core::at_index(unsigned index) { return *by_index[index]; }
Core* Core::with_cpu(unsigned cpu) { return cpu < by_cpu.size() ? by_cpu[cpu] : nullptr; }

void Core::interrupt() const
{
    if (this != &current())
        arch::interrupt_core(record());
}

void Core::serve()
{
    Tlb::serve_shootdowns(*this);
    serve_channel(record().channel);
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
    is_halted = false; // A full barrier, which pairs with the one in Tlb::flush().
    enter_kernel();
    store_release(record().idle, 0);
    idle_cycles_.store(idle_cycles(), std::memory_order_relaxed);
    idle_since_.store(0, std::memory_order_relaxed);
}

uint64_t Core::idle_cycles() const
{
    const uint64_t since = idle_since_;
    return idle_cycles_ + (since != 0 ? arch::cycles() - since : 0);
}

void Core::timer_fired()
{
    timer_armed_for_ = arch::never;
    timer_due_ = true;
}

void Core::arm_timer()
{
    const uint64_t deadline = std::min(next_wake_.load(), is_crowded() ? turn_end_ : arch::never);
    if (std::exchange(timer_armed_for_, deadline) != deadline)
        arch::set_timer(deadline);
}

void Core::add_sleeper(Thread& thread, uint64_t deadline)
{
    const auto sleepers = sleepers_.lock();
    Thread* earlier = sleepers->last();
    while (earlier && earlier->wake_time > deadline)
        earlier = sleepers->before(*earlier);
    thread.wake_time = deadline;
    sleepers->insert_after(earlier, thread);
    next_wake_ = sleepers->first()->wake_time;
}

void Core::remove_sleeper(Thread& thread)
{
    const auto sleepers = sleepers_.lock();
    if (std::exchange(thread.wake_time, arch::never) != arch::never)
        sleepers->remove(thread);
    next_wake_ = sleepers->empty() ? arch::never : sleepers->first()->wake_time;
}

void Core::wake_sleepers()
{
    timer_due_ = false;
    const auto sleepers = sleepers_.lock();
    for (const uint64_t now = arch::cycles(); !sleepers->empty() && sleepers->first()->wake_time <= now;) {
        Thread& due = *sleepers->pop_front();
        due.wake_time = arch::never;
        due.wake();
    }
    next_wake_ = sleepers->empty() ? arch::never : sleepers->first()->wake_time;
}

} // namespace nagi
