// A core as every layer knows it. FrameCore, Core and MemoryCore add what their layers keep for it.
#pragma once

#include <atomic>

#include "base/atomic.h"
#include "kernel/hal/boot.h"
#include "kernel/hal/processor.h"

namespace nagi {

class SpinLock;

class Cpu : public arch::CpuState {
public:
    static Cpu& current() { return static_cast<Cpu&>(arch::this_cpu()); }
    static Cpu& at_index(unsigned index);
    static Cpu* with_cpu(unsigned cpu); // Null if Linux's CPU of that number is not ours.

    // At boot, for each in turn.
    void enlist(unsigned index, nagi_core_record& record);

    unsigned index() const { return index_; }
    unsigned cpu() const { return record().cpu; }
    nagi_core_record& record() const { return *CpuState::record; }
    nagi_core_counters& counters() const { return record().counters; }

    // Linux's watchdog reads these.
    void enter_kernel() const { store_release(record().in_kernel, 1); }
    void leave_kernel() const { store_release(record().in_kernel, 0); }
    void show_progress() const { store_release(record().progress, record().progress + 1); }

    // Makes another core do what it has been asked to.
    void interrupt() const;

    // A core that has just cleared `is_halted` must find what was asked of it while that was set.
    void serve_shootdowns()
    {
        if (flushes_asked != flushes_done.load(std::memory_order_relaxed))
            flush_for_others();
    }

private:
    friend class SpinLock;
    friend void spin_once();
    friend void show_long_work();

    void flush_for_others();

    unsigned index_ = 0;
    uint64_t spins_ = 0, long_work_seen_ = 0;
    std::atomic<uint64_t> long_work_steps_ = 0;

    // Its place in the line for a spin lock. It waits for one at a time.
    alignas(64) std::atomic<Cpu*> next_in_line_ = nullptr;
    std::atomic<bool> is_first_in_line_ = false;

public:
    alignas(64) std::atomic<uint64_t> flushes_asked = 0;
    std::atomic<uint64_t> flushes_done = 0;
    std::atomic<bool> is_halted = false; // It will serve shootdowns before it uses a program's address.
};

// The base of a layer's own view of the cores. Each core is made as the highest layer's.
template <class Own, class Below> class CoreLayer : public Below {
public:
    static Own& current() { return static_cast<Own&>(Cpu::current()); }
    static Own& at_index(unsigned index) { return static_cast<Own&>(Cpu::at_index(index)); }
    static Own* with_cpu(unsigned cpu) { return static_cast<Own*>(Cpu::with_cpu(cpu)); }
};

} // namespace nagi
