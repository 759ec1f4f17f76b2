#include "kernel/hal/counters.h"

#include "arch/x86_64/lwk/apic.h"
#include "arch/x86_64/lwk/cpuid_leaf.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {
namespace {

struct ModelRegisters {
    static uint64_t read(uint32_t number) { return read_msr(number); }
    static void write(uint32_t number, uint64_t value) { write_msr(number, value); }
};

// Nothing is touched until Linux has shown, by an event, that the machine has counters.
CounterUnit<ModelRegisters> own_unit()
{
    std::optional<CounterLayout>& layout = this_cpu().counter_layout;
    if (!layout) {
        layout = CounterLayout::find([](uint32_t number) { return Leaf(number); });
        CounterUnit(*layout, ModelRegisters()).wipe();
    }
    return {*layout, {}};
}

void allow_reading(bool is_allowed)
{
    constexpr uint64_t counters_for_programs = 1 << 8;
    uint64_t cr4;
    asm volatile("mov %%cr4, %0" : "=r"(cr4));
    asm volatile("mov %0, %%cr4"
                 :
                 : "r"(is_allowed ? cr4 | counters_for_programs : cr4 & ~counters_for_programs));
}

} // namespace

void start_counters(const nagi_meter& meter)
{
    if (meter.program_may_read)
        allow_reading(true);
    unmask_counter_interrupt();
    own_unit().start(meter);
}

void stop_counters(nagi_meter& meter)
{
    own_unit().stop(meter);
    if (meter.program_may_read)
        allow_reading(false);
}

} // namespace nagi::arch
