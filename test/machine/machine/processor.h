#pragma once

#include "entries.h"
#include "test/machine/hardware/cores.h"

namespace nagi {
class Task;
}

namespace nagi::arch {

struct Features {
    bool gigabyte_pages = true, tagged_tlb = false, monitor = false, keys = sim::has_keys, is_virtual = false;
};

struct CpuState {
    Task* task = nullptr;
    nagi_core_record* record = nullptr;
};

constexpr uint32_t first_key_rights = 0x5555'5554;

inline CpuState& this_cpu() { return *sim::this_core().state; }
inline nagi_core_record* this_record() { return this_cpu().record; }

inline uint64_t cycles() { return sim::now(); }
inline uint64_t fenced_cycles() { return cycles(); }
inline void relax() { sim::spin(); }
inline void full_barrier() { sim::drain_stores(); }

inline void wait_for_interrupt() { sim::this_core().halt(); }

template <class Condition> void wait_for_interrupt_or_store(const void* watched, Condition should_wait)
{
    sim::watch(watched);
    if (should_wait())
        sim::this_core().halt();
    sim::watch(nullptr);
}

inline void keep_up(CpuState&, uint64_t, bool) {}
inline uint32_t key_rights() { return sim::this_core().key_rights; }
inline void set_key_rights(uint32_t rights) { sim::this_core().key_rights = rights; }
inline void restrict_program(uint32_t wanted) { sim::this_core().restrictions = wanted; }

} // namespace nagi::arch
