// What the portable LWK needs from the processor.
#pragma once

#include <array>
#include <string_view>

#include "base/address.h"
#include "ihk/abi/boot.h"
#include "kernel/mm/rights.h"
#include "lwk/frequency_meter.h"

namespace nagi {
class Thread;
}

namespace nagi::arch {

struct Features {
    bool gigabyte_pages, base_instructions, deadline_timer, xsaveopt, smep, smap, umip, rdtscp, tagged_tlb,
        monitor, keys;
    uint64_t vector_state; // As in XCR0.
    size_t vector_state_size, size_without_tiles, key_rights_offset;
};
extern Features features;

void probe_cpu();
void log_features();

struct [[gnu::packed]] TaskState {
    uint32_t reserved;
    std::array<uint64_t, 4> ring_stacks;
    std::array<uint64_t, 7> interrupt_stacks;
    std::array<uint16_t, 5> unused;
    uint16_t io_map;
};

// A core starts with this, and GS points to it. entry.S knows where the first fields are.
struct Cpu {
    Cpu* self = this;
    uint64_t kernel_stack = 0;
    uint64_t user_stack = 0;
    Thread* thread = nullptr;
    nagi_core_record* record = nullptr;

    uint64_t next_upkeep = 0, next_look_for_errors = 0;
    FrequencyMeter frequency;
    uint32_t restrictions = 0;
    uint64_t usual_speculation = 0;

    uint64_t idle_stack = 0;
    std::array<uint64_t, 16> descriptors{};
    TaskState task_state{};
};

// Takes the stacks that the core will need. `index` picks their addresses.
void allocate_cpu(Cpu& cpu, unsigned index);

// Those of this core's own stacks that nothing uses, and the idle one's unused part if it runs on that.
void clear_spare_stacks();

// Volatile, since a thread that sleeps may wake on another core.
inline Cpu& this_cpu()
{
    Cpu* cpu;
    asm volatile("mov %%gs:0, %0" : "=r"(cpu));
    return *cpu;
}

inline nagi_core_record* this_record()
{
    nagi_core_record* record;
    asm volatile("mov %%gs:%c1, %0" : "=r"(record) : "i"(offsetof(Cpu, record)));
    return record;
}

inline uint64_t cycles() { return __builtin_ia32_rdtsc(); }
inline void relax() { __builtin_ia32_pause(); }

// STI takes effect one instruction late, so an interrupt cannot slip in before the halt.
inline void wait_for_interrupt() { asm volatile("sti; hlt; cli" ::: "memory"); }

// Returns at once unless the condition holds after the watch is set. Only the lightest sleep state is used.
template <class Condition> void wait_for_interrupt_or_store(const void* watched, Condition should_wait)
{
    asm volatile("monitor" : : "a"(watched), "c"(0), "d"(0) : "memory");
    if (should_wait())
        asm volatile("sti; mwait; nop; cli" : : "a"(0), "c"(0) : "memory");
}

inline void load_tagged_page_table(PhysAddr root, unsigned tag, bool keep_translations)
{
    asm volatile("mov %0, %%cr3" : : "r"(raw(root) | tag | uint64_t{keep_translations} << 63) : "memory");
}

inline void load_page_table(PhysAddr root) { asm volatile("mov %0, %%cr3" : : "r"(raw(root)) : "memory"); }
inline void flush_page(uint64_t address) { asm volatile("invlpg (%0)" : : "r"(address) : "memory"); }

inline void flush_user_pages()
{
    uint64_t root;
    asm volatile("mov %%cr3, %0; mov %0, %%cr3" : "=r"(root) : : "memory");
}

// Sizes are multiples of 8.
[[gnu::always_inline]] inline void zero_pages(void* to, size_t size)
{
    size /= 8;
    asm volatile("rep stosq" : "+D"(to), "+c"(size) : "a"(0L) : "memory");
}

inline void copy_pages(void* to, const void* from, size_t size)
{
    size /= 8;
    asm volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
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

// Two bits for each protection key: no access, and no write.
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

inline bool key_allows(unsigned key, Access access)
{
    const uint32_t denials = access == Access::Write ? 3 : access == Access::Read ? 1 : 0;
    return (key_rights() >> 2 * key & denials) == 0;
}

inline void set_denials(unsigned key, uint32_t denials)
{
    set_key_rights((key_rights() & ~(3U << 2 * key)) | denials << 2 * key);
}

namespace msr {
constexpr uint32_t fs_base = 0xc000'0100, gs_base = 0xc000'0101, other_gs_base = 0xc000'0102;
}

inline bool has_own_state() { return read_msr(msr::gs_base) >= NAGI_DIRECT_MAP; }

// Logs the registers and a backtrace, tells Linux and halts.
[[noreturn]] void crash_here();

} // namespace nagi::arch
