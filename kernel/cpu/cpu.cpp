#include "kernel/cpu/cpu.h"

#include <utility>

#include "base/cpu_set.h"
#include "kernel/cpu/locked.h"
#include "kernel/hal/interrupts.h"

namespace nagi {
namespace {

constexpr unsigned spins_between_looks = 1 << 14;

std::array<Cpu*, NAGI_MAX_CPUS> by_index, by_cpu;

} // namespace

Cpu& Cpu::at_index(unsigned index) { return *by_index[index]; }
Cpu* Cpu::with_cpu(unsigned cpu) { return cpu < by_cpu.size() ? by_cpu[cpu] : nullptr; }

void Cpu::enlist(unsigned index, nagi_core_record& record)
{
    CpuState::record = &record;
    index_ = index;
    arch::allocate_cpu(*this, index);
    by_index[index] = by_cpu[record.cpu] = this;
    CpuSet::words_in_use = std::max(index == 0 ? 0 : CpuSet::words_in_use, record.cpu / 64 + 1);
}

void Cpu::interrupt() const
{
    if (this != &current())
        arch::interrupt_core(record());
}

void Cpu::flush_for_others()
{
    const uint64_t asked = flushes_asked;
    arch::flush_user_pages();
    arch::forget_code();
    counters().shootdowns++;
    flushes_done = asked;
}

void spin_once()
{
    Cpu& self = Cpu::current();
    self.serve_shootdowns();
    if (++self.spins_ % spins_between_looks == 0) {
        uint64_t steps = 0;
        for (unsigned index = 0; index < boot_record->core_count; index++)
            steps += Cpu::at_index(index).long_work_steps_.load(std::memory_order_relaxed);
        if (std::exchange(self.long_work_seen_, steps) != steps)
            self.show_progress();
    }
    arch::relax();
}

[[gnu::noinline]] void SpinLock::wait_in_line()
{
    // A hypervisor may stop any core, and all behind it in a line would have to wait.
    if (arch::features.is_virtual)
        return take_when_free();
    Cpu& self = Cpu::current();
    self.next_in_line_.store(nullptr, std::memory_order_relaxed);
    self.is_first_in_line_.store(false, std::memory_order_relaxed);
    uint16_t own = self.index() + 1;
    if (const unsigned ahead = last_in_line_.exchange(own)) {
        Cpu::at_index(ahead - 1).next_in_line_.store(&self, std::memory_order_release);
        spin_while([&] { return !self.is_first_in_line_.load(std::memory_order_acquire); });
    }
    take_when_free();
    if (last_in_line_.compare_exchange_strong(own, 0))
        return;
    spin_while([&] { return !self.next_in_line_.load(std::memory_order_acquire); });
    self.next_in_line_.load(std::memory_order_relaxed)
        ->is_first_in_line_.store(true, std::memory_order_release);
}

void show_long_work()
{
    Cpu& self = Cpu::current();
    self.long_work_steps_.store(self.long_work_steps_ + 1, std::memory_order_relaxed);
    self.show_progress();
}

} // namespace nagi
