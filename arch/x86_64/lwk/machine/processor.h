#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "arch/x86_64/lwk/counter_unit.h"
#include "arch/x86_64/lwk/frequency_meter.h"
#include "arch/x86_64/relax.h"
#include "arch/x86_64/timekeeping.h"
#include "base/address.h"
#include "ihk/abi/boot.h"

namespace nagi {
class Task;
}

namespace nagi::arch {

struct Features {
    bool gigabyte_pages, base_instructions, deadline_timer, xsaveopt, smep, smap, umip, rdtscp, tagged_tlb,
        monitor, keys, is_virtual;
    uint64_t vector_state; // As in XCR0.
    size_t vector_state_size, size_without_tiles, key_rights_offset;
};
extern Features features;

// What a thread may need beside its stack.
constexpr size_t most_vector_bytes = 12 << 10;

struct [[gnu::packed]] TaskState {
    uint32_t reserved;
    std::array<uint64_t, 4> ring_stacks;
    std::array<uint64_t, 7> interrupt_stacks;
    std::array<uint16_t, 5> unused;
    uint16_t io_map;
};

// A core starts with this, and GS points to it. entry.S knows where the first fields are.
struct CpuState {
    CpuState* self = this;
    uint64_t kernel_stack = 0;
    uint64_t user_stack = 0;
    Task* task = nullptr;
    nagi_core_record* record = nullptr;

    uint64_t next_upkeep = 0, next_look_for_errors = 0;
    FrequencyMeter frequency;
    uint32_t restrictions = 0;
    uint64_t usual_speculation = 0;
    std::optional<CounterLayout> counter_layout;

    uint64_t idle_stack = 0;
    std::array<uint64_t, 16> descriptors{};
    TaskState task_state{};
};

// Those of this core's own stacks that nothing uses, and the idle one's unused part if it runs on that.
void clear_spare_stacks();

// Volatile, since a thread that sleeps may wake on another core.
inline CpuState& this_cpu()
{
    CpuState* cpu;
    asm volatile("mov %%gs:0, %0" : "=r"(cpu));
    return *cpu;
}

inline nagi_core_record* this_record()
{
    nagi_core_record* record;
    asm volatile("mov %%gs:%c1, %0" : "=r"(record) : "i"(offsetof(CpuState, record)));
    return record;
}

inline uint64_t cycles() { return __builtin_ia32_rdtsc(); }
inline void full_barrier() { std::atomic_thread_fence(std::memory_order_seq_cst); }

// STI takes effect one instruction late, so an interrupt cannot slip in before the halt.
inline void wait_for_interrupt() { asm volatile("sti; hlt; cli" ::: "memory"); }

// Only the lightest sleep state is used.
template <class Condition> void wait_for_interrupt_or_store(const void* watched, Condition should_wait)
{
    asm volatile("monitor" : : "a"(watched), "c"(0), "d"(0) : "memory");
    if (should_wait())
        asm volatile("sti; mwait; nop; cli" : : "a"(0), "c"(0) : "memory");
}

inline uint64_t read_msr(uint32_t msr)
{
    uint32_t low, high;
    asm volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
    return uint64_t{high} << 32 | low;
}

inline void write_msr(uint32_t msr, uint64_t value)
{
    asm volatile("wrmsr" : : "c"(msr), "a"(static_cast<uint32_t>(value)), "d"(value >> 32) : "memory");
}

constexpr uint32_t first_key_rights = 0x5555'5554;

inline uint32_t key_rights()
{
    uint32_t rights = 0;
    if (features.keys)
        asm volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
    return rights;
}

inline void set_key_rights(uint32_t rights)
{
    if (features.keys)
        asm volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}

void change_restrictions(CpuState& cpu, uint32_t wanted);

inline void restrict_program(uint32_t wanted)
{
    if (CpuState& cpu = this_cpu(); cpu.restrictions != wanted) [[unlikely]]
        change_restrictions(cpu, wanted);
}

void do_upkeep(CpuState& cpu, uint64_t now, bool is_idle);

inline void keep_up(CpuState& cpu, uint64_t now, bool is_idle)
{
    if (now >= cpu.next_upkeep) [[unlikely]]
        do_upkeep(cpu, now, is_idle);
}

namespace msr {
constexpr uint32_t fs_base = 0xc000'0100, gs_base = 0xc000'0101, other_gs_base = 0xc000'0102;
}

} // namespace nagi::arch
