#include <utility>

#include "arch/x86_64/lwk/cpuid_leaf.h"
#include "arch/x86_64/lwk/speculation.h"
#include "kernel/hal/boot.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {
namespace {

constexpr uint32_t speculation_control = 0x48;
constexpr uint64_t single_thread_predictors = 1 << 1, no_store_bypass = 1 << 2;

uint64_t control_bits(uint32_t restrictions)
{
    return (restrictions & NAGI_NO_STORE_BYPASS ? no_store_bypass : 0) |
           (restrictions & NAGI_NO_SHARED_PREDICTION ? single_thread_predictors : 0);
}

uint64_t supported_bits()
{
    const Leaf structured(7), extended(0x8000'0008);
    return (structured.edx & 1U << 31 || extended.ebx & 1 << 24 ? no_store_bypass : 0) |
           (structured.edx & 1 << 27 || extended.ebx & 1 << 15 ? single_thread_predictors : 0);
}

} // namespace

// Without sibling threads a barrier alone keeps predictions apart.
bool can_restrict(uint32_t restrictions)
{
    return !(restrictions & NAGI_NO_STORE_BYPASS) || (supported_bits() & no_store_bypass);
}

void change_restrictions(CpuState& cpu, uint32_t wanted)
{
    constexpr uint64_t no_time_stamp = 1 << 2;
    const uint32_t before = std::exchange(cpu.restrictions, wanted);
    uint64_t cr4;
    asm volatile("mov %%cr4, %0" : "=r"(cr4));
    asm volatile("mov %0, %%cr4"
                 :
                 : "r"(wanted & NAGI_NO_CYCLE_COUNTER ? cr4 | no_time_stamp : cr4 & ~no_time_stamp));

    uint64_t& for_vdso = cpu.descriptors[cpu_number_selector / 8];
    for_vdso &= ~must_ask_for_time;
    if (is_on_card() && (wanted & (NAGI_NO_CYCLE_COUNTER | NAGI_SHIFTED_CLOCKS)))
        for_vdso |= must_ask_for_time;

    if ((before ^ wanted) & NAGI_NO_SHARED_PREDICTION)
        forget_branches();
    if (control_bits(before) == control_bits(wanted) || supported_bits() == 0)
        return;
    if (control_bits(before) == 0)
        cpu.usual_speculation = read_msr(speculation_control);
    write_msr(speculation_control, cpu.usual_speculation | (control_bits(wanted) & supported_bits()));
}

} // namespace nagi::arch
