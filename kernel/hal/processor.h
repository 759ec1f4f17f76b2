// What a machine must give for its cores. Each header in this folder declares a part of the interface, and
// takes the machine's types and inline functions from its "machine/" headers.
#pragma once

#include "base/rights.h"
#include "machine/processor.h"

namespace nagi::arch {

// The machine's Features have `gigabyte_pages`, `tagged_tlb`, `monitor`, `keys` and `is_virtual`.
extern Features features;
void probe_cpu();
void log_features();

// Every core's data starts with the machine's CpuState, which has `task` and `record`.
void allocate_cpu(CpuState& cpu, unsigned index);
bool has_own_state(); // False early in boot.
inline CpuState& this_cpu();
inline nagi_core_record* this_record();

inline uint64_t cycles();
inline uint64_t fenced_cycles(); // After all earlier loads, and before all later ones.
inline void relax();
inline void full_barrier();

// Interrupts are off in the LWK but for these. The second needs `monitor`, and returns at once unless the
// condition holds after the watch is set.
inline void wait_for_interrupt();
template <class Condition> void wait_for_interrupt_or_store(const void* watched, Condition should_wait);

// What only a core can read about itself. Linux does this on a timer. Here it rides on entries that happen
// anyway, at which the core has time to spare.
void start_upkeep(CpuState& cpu);
inline void keep_up(CpuState& cpu, uint64_t now, bool is_idle);

// The running thread's rights to protection keys. A program starts with the machine's `first_key_rights`.
inline uint32_t key_rights();
inline void set_key_rights(uint32_t rights);

inline bool key_allows(unsigned key, Access access)
{
    const uint32_t denials = access == Access::Write ? 3 : access == Access::Read ? 1 : 0;
    return (key_rights() >> 2 * key & denials) == 0;
}

// Two bits for each key: no access, and no write.
inline void set_denials(unsigned key, uint32_t denials)
{
    set_key_rights((key_rights() & ~(3U << 2 * key)) | denials << 2 * key);
}

// What a thread has asked Linux to take from it, as bits of enum nagi_restriction.
bool can_restrict(uint32_t restrictions);
inline void restrict_program(uint32_t wanted);

// Flushes what a program leaves in this core, where another could find it by speculative execution. The core
// may have no thread, for that thread's vector state would be lost.
void forget_last_user();

// Logs the registers and a backtrace, tells Linux and halts.
[[noreturn]] void crash_here();

} // namespace nagi::arch
