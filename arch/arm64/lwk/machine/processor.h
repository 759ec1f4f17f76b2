#pragma once

#include <atomic>

#include "arch/arm64/lwk/system_registers.h"
#include "arch/arm64/registers.h"
#include "arch/arm64/relax.h"
#include "base/address.h"
#include "ihk/abi/boot.h"

namespace nagi {
class Task;
}

namespace nagi::arch {

struct Features {
    static constexpr bool gigabyte_pages = true, tagged_tlb = true, monitor = false, keys = false;

    bool is_virtual, pan, pointer_authentication, branch_targets, store_bypass_switch;
    unsigned longest_vector; // Bytes, or zero without SVE.
};
extern Features features;

// What a thread may need beside its stack: see Context::spare_vectors().
constexpr size_t most_vector_bytes = 2 * sizeof(nagi_vectors);

// A core starts with this, and TPIDR_EL1 points to it. entry.S knows where the first fields are.
struct CpuState {
    Task* task = nullptr;
    nagi_core_record* record = nullptr;
    uint64_t crash_stack = 0;
    bool holds_interrupts = false; // One has struck in the LWK, and waits in the GIC.
    bool accepts_tags = false;     // In the addresses that the running thread passes.
    uint16_t vector_length = 0;    // As ZCR_EL1 has it.

    uint32_t restrictions = 0;
    uint64_t enabled_keys = 0;
    uint64_t idle_stack = 0;

    alignas(128) uint64_t
        extra_level[16]{}; // Of the page table, if it has one. The first entry is for the root.
};

// Those of this core's own stacks that nothing uses, and the idle one's unused part if it runs on that.
void clear_spare_stacks();

// Read each time, since a thread that sleeps may wake on another core.
inline CpuState& this_cpu() { return *reinterpret_cast<CpuState*>(READ_REGISTER("tpidr_el1")); }
inline nagi_core_record* this_record() { return this_cpu().record; }

inline uint64_t cycles() { return READ_REGISTER("cntvct_el0"); }

inline uint64_t fenced_cycles()
{
    uint64_t now = 0;
    asm volatile("dsb ishld; isb; mrs %0, cntvct_el0; isb" : "=r"(now) : : "memory");
    return now;
}

inline void full_barrier() { std::atomic_thread_fence(std::memory_order_seq_cst); }

void halt_until_interrupt();
inline void wait_for_interrupt() { halt_until_interrupt(); }

// WFE could watch a word, but the event stream that programs are promised ends it every 100 microseconds.
template <class Condition> void wait_for_interrupt_or_store(const void*, Condition) { __builtin_trap(); }

// There are no protection keys, so every page has the one that allows all.
constexpr uint32_t first_key_rights = 0;
inline uint32_t key_rights() { return first_key_rights; }
inline void set_key_rights(uint32_t) {}

void change_restrictions(CpuState& cpu, uint32_t wanted);

inline void restrict_program(uint32_t wanted)
{
    if (CpuState& cpu = this_cpu(); cpu.restrictions != wanted) [[unlikely]]
        change_restrictions(cpu, wanted);
}

// The firmware reports errors, and a core's frequency is not its own to read.
inline void keep_up(CpuState&, uint64_t, bool) {}

} // namespace nagi::arch
