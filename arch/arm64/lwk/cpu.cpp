// Brings a core from the trampoline's state to the LWK's.
#include "kernel/hal/processor.h"

#include <asm/hwcap.h>

#include <bit>
#include <cstring>

#include "arch/arm64/lwk/counters.h"
#include "arch/arm64/lwk/debugging.h"
#include "arch/arm64/lwk/gic.h"
#include "arch/arm64/lwk/kernel_map.h"
#include "arch/arm64/lwk/vectors.h"
#include "kernel/hal/context.h"
#include "kernel/hal/entry.h"
#include "kernel/hal/log.h"

extern "C" {
extern const char exception_vectors[];
bool has_pan; // For user_access.S.
}

namespace nagi::arch {

Features features;

namespace {

// Each has a guard below it.
constexpr size_t stack_size = align_up(KernelStack::size), stack_stride = stack_size + page_size;

constexpr uint64_t counter_for_programs = 1 << 1; // In CNTKCTL_EL1.

// Only what Linux offers its programs, for it knows the errata, and what all its CPUs have.
bool has_sve() { return (boot_record->machine.hwcap & HWCAP_SVE) != 0; }

void open_vectors()
{
    constexpr uint64_t floating_point = 3 << 20, sve = 3 << 16;
    WRITE_REGISTER("cpacr_el1", floating_point | (has_sve() ? sve : 0));
    synchronize();
}

unsigned find_longest_vector()
{
    if (!has_sve())
        return 0;
    open_vectors();
    CpuState probe;
    set_vector_length(probe, NAGI_LONGEST_VECTOR);
    return vector_bytes();
}

uint64_t system_control()
{
    constexpr auto bit = [](unsigned number) { return uint64_t{1} << number; };
    constexpr uint64_t mmu_and_caches = bit(0) | bit(2) | bit(12), aligned_stacks = bit(3) | bit(4),
                       exceptions_synchronize = bit(11) | bit(22), errors_stay_on_their_side = bit(21),
                       no_context_numbers = bit(20), no_aarch32 = bit(7) | bit(8) | bit(28) | bit(29);
    // A program may zero and clean cache lines, and use WFE. WFI traps, since no interrupt may ever come.
    constexpr uint64_t for_programs = bit(14) | bit(26) | bit(18), reads_cache_type = bit(15);
    constexpr uint64_t entry_leaves_pan = bit(23), entry_bypasses_stores = bit(44);
    return mmu_and_caches | aligned_stacks | exceptions_synchronize | errors_stay_on_their_side |
           no_context_numbers | no_aarch32 | for_programs |
           (boot_record->machine.traps_ctr ? 0 : reads_cache_type) | (features.pan ? 0 : entry_leaves_pan) |
           (features.store_bypass_switch ? entry_bypasses_stores : 0) |
           (features.branch_targets ? bit(35) : 0);
}

// Programs are promised an event about every 100 microseconds, which ends a WFE and interrupts nothing.
uint64_t timer_control()
{
    constexpr uint64_t event_stream = 1 << 2;
    const uint64_t half_period = std::max<uint64_t>(boot_record->cycles_khz / 20, 1);
    return counter_for_programs | event_stream | std::min<uint64_t>(std::bit_width(half_period) - 1, 15) << 4;
}

void enable_features(CpuState& cpu)
{
    WRITE_REGISTER("vbar_el1", reinterpret_cast<uint64_t>(exception_vectors));
    WRITE_REGISTER("sctlr_el1", system_control());
    WRITE_REGISTER("cntkctl_el1", timer_control());
    WRITE_REGISTER("tpidrro_el0", 0);
    if (features.pan)
        WRITE_REGISTER("s3_0_c4_c2_3", PSR_PAN_BIT);
    open_vectors();
    set_vector_length(cpu, features.longest_vector);
    reset_debugging();
    reset_counters();
}

} // namespace

void probe_cpu()
{
    const auto& facts = boot_record->machine;
    if (!(facts.hwcap & HWCAP_ASIMD))
        panic("this CPU has no floating point");
    features.pan = has_pan = field_at(facts.id.mmfr1, 20) != 0;
    features.pointer_authentication = (facts.hwcap & HWCAP_PACA) != 0;
    features.branch_targets = (facts.hwcap2 & HWCAP2_BTI) != 0;
    features.store_bypass_switch = field_at(facts.id.pfr1, 4) != 0;
    features.longest_vector = find_longest_vector();
}

void log_features()
{
    const auto name = [](bool present, std::string_view word) { return present ? word : ""; };
    Text<16> sve;
    if (features.longest_vector != 0)
        sve << " sve-" << 8 * features.longest_vector;
    log("using: ", page_size >> 10, "k-pages", name(!features.is_virtual, " el2"), name(features.pan, " pan"),
        name(features.pointer_authentication, " pauth"), name(features.branch_targets, " bti"),
        name(features.store_bypass_switch, " ssbs"), sve.view());
}

void allocate_cpu(CpuState& cpu, unsigned index)
{
    const auto stack = [&](size_t number) {
        const uint64_t top = stacks_base + (2 * index + number + 1) * stack_stride;
        back_kernel_range(top - stack_size, stack_size, cpu.record->node);
        return top;
    };
    cpu.idle_stack = stack(0);
    cpu.crash_stack = stack(1);
}

bool has_own_state() { return READ_REGISTER("tpidr_el1") != 0; }

void start_upkeep(CpuState&) {}

// The crash stack is used only once. An interrupt's frame, which the zeros may miss, holds nothing of a
// program's.
void clear_spare_stacks()
{
    uint64_t pointer = 0;
    asm volatile("mov %0, sp" : "=r"(pointer));
    const uint64_t top = this_cpu().idle_stack, bottom = top - stack_size;
    if (bottom < pointer && pointer <= top)
        std::memset(reinterpret_cast<void*>(bottom), 0, pointer - bottom);
}

bool can_restrict(uint32_t restrictions)
{
    return !(restrictions & NAGI_NO_STORE_BYPASS) || features.store_bypass_switch;
}

// Store bypass is among a thread's controls.
void change_restrictions(CpuState& cpu, uint32_t wanted)
{
    cpu.restrictions = wanted;
    WRITE_REGISTER("cntkctl_el1",
                   timer_control() & ~(wanted & NAGI_NO_CYCLE_COUNTER ? counter_for_programs : 0));
}

// Only a hypervisor starts a core at EL1.
extern "C" [[noreturn]] void enter_kernel(PhysAddr record, unsigned index, unsigned first_level)
{
    features.is_virtual = first_level == 1;
    CpuState& core = entry::prepare_core(record, index);
    load_kernel_map();
    WRITE_REGISTER("tpidr_el1", reinterpret_cast<uint64_t>(&core));
    enable_features(core);
    start_interrupts();
    register CpuState* argument asm("x0") = &core;
    asm volatile("mov sp, %0; msr daifclr, #6; blr %1"
                 :
                 : "r"(core.idle_stack), "r"(&entry::start_core), "r"(argument)
                 : "memory");
    __builtin_unreachable();
}

} // namespace nagi::arch
