// A core's counters, after the chapter on the Performance Monitors Extension in Arm's manual.
#include "arch/arm64/lwk/counters.h"

#include <span>

#include "arch/arm64/counter_bits.h"
#include "arch/arm64/lwk/numbered_registers.h"
#include "kernel/hal/counters.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {
namespace {

constexpr uint64_t all_counters = UINT32_MAX;

// In PMCR_EL0.
constexpr uint64_t counts = 1 << 0, zeroes_all = 0b11 << 1, long_cycles = 1 << 6, long_events = 1 << 7;

void load_counter(unsigned index, uint64_t select, uint64_t value)
{
    if (index == NAGI_CYCLE_COUNTER) {
        constexpr uint64_t filters = 0xfff0'0000;
        WRITE_REGISTER("pmccfiltr_el0", select & filters);
        WRITE_REGISTER("pmccntr_el0", value);
    }
    with_constant<NAGI_CYCLE_COUNTER>(index, [select, value]<unsigned number> {
        asm volatile("msr pmevtyper%c0_el0, %1; msr pmevcntr%c0_el0, %2"
                     :
                     : "i"(number), "r"(select), "r"(value));
    });
}

uint64_t read_counter(unsigned index)
{
    if (index == NAGI_CYCLE_COUNTER)
        return READ_REGISTER("pmccntr_el0");
    uint64_t value = 0;
    with_constant<NAGI_CYCLE_COUNTER>(index, [&value]<unsigned number> {
        asm volatile("mrs %0, pmevcntr%c1_el0" : "=r"(value) : "i"(number));
    });
    return value;
}

int64_t value_of(const nagi_counter& counter, bool has_long_events)
{
    const uint64_t low = read_counter(counter.index);
    if (counter.extra_register != 0)
        return read_counter(counter.extra_register) << 32 | low;
    return has_long_events || counter.index == NAGI_CYCLE_COUNTER ? low : static_cast<int32_t>(low);
}

unsigned version() { return nagi_counter_version(READ_REGISTER("id_aa64dfr0_el1")); }

void clear_unit(uint64_t control)
{
    WRITE_REGISTER("pmcr_el0", control | zeroes_all);
    WRITE_REGISTER("pmcntenclr_el0", all_counters);
    WRITE_REGISTER("pmintenclr_el1", all_counters);
    WRITE_REGISTER("pmovsclr_el0", all_counters);
    WRITE_REGISTER("pmuserenr_el0", 0);
    synchronize();
}

} // namespace

void reset_counters()
{
    if (version() != 0)
        clear_unit(long_cycles | (version() >= NAGI_VERSION_OF_LONG_COUNTERS ? long_events : 0));
}

void start_counters(const nagi_meter& meter)
{
    constexpr uint64_t program_reads_counters = 0b11 << 2;
    const uint64_t control = READ_REGISTER("pmcr_el0");
    const uint64_t bits_of_event = control & long_events ? UINT64_MAX : UINT32_MAX;
    uint64_t enabled = 0, interrupting = 0;
    for (const nagi_counter& counter : std::span(meter.counters, meter.counter_count)) {
        const uint64_t value = counter.value;
        const unsigned top = counter.extra_register != 0 ? counter.extra_register : counter.index;
        load_counter(counter.index, counter.select,
                     top == NAGI_CYCLE_COUNTER ? value : value & bits_of_event);
        if (top != counter.index)
            load_counter(top, counter.extra, value >> 32);
        enabled |= uint64_t{1} << counter.index | uint64_t{1} << top;
        interrupting |= uint64_t{1} << top;
    }
    if (meter.program_may_read)
        WRITE_REGISTER("pmuserenr_el0", program_reads_counters);
    WRITE_REGISTER("pmintenset_el1", interrupting);
    WRITE_REGISTER("pmcntenset_el0", enabled);
    synchronize();
    WRITE_REGISTER("pmcr_el0", control | counts);
    synchronize();
}

void stop_counters(nagi_meter& meter)
{
    const uint64_t control = READ_REGISTER("pmcr_el0") & ~counts;
    WRITE_REGISTER("pmcr_el0", control);
    synchronize();
    for (nagi_counter& counter : std::span(meter.counters, meter.counter_count))
        counter.value = value_of(counter, (control & long_events) != 0);
    clear_unit(control);
}

} // namespace nagi::arch
