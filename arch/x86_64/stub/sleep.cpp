#include "arch/x86_64/stub/sleep.h"

#include <array>

#include "arch/x86_64/stub/machine.h"

extern "C" {
extern const char on_wake_up[], on_nothing[];

// An exception has no gate, so it ends the machine, and the driver resets that.
std::array<std::array<uint64_t, 2>, 256> gates;
}

namespace nagi::stub {
namespace {

constexpr uint8_t nmi_vector = 2, spurious_vector = 0xff;

uint32_t ticks_per_second;

void set_gate(uint8_t vector, const char* handler)
{
    constexpr uint64_t code_segment = 0x10, interrupt_gate = 0x8e;
    const auto entry = reinterpret_cast<uint64_t>(handler);
    gates[vector][0] = (entry & 0xffff) | code_segment << 16 | interrupt_gate << 40 | entry >> 16 << 48;
}

void measure_timer(uint32_t cycles_khz)
{
    constexpr uint32_t divide_by_128 = 0xa, longest_count = ~0U;
    apic::reg(apic::TimerDivider) = divide_by_128;
    const uint64_t start = cycles();
    apic::reg(apic::TimerStart) = longest_count;
    for (const uint64_t begun = cycles(); cycles() - begun < cycles_khz;)
        relax();
    const uint64_t ticks = longest_count - apic::reg(apic::TimerNow);
    ticks_per_second = ticks * cycles_khz * 1000 / (cycles() - start);
    apic::reg(apic::TimerStart) = 0;
}

} // namespace

void prepare_sleep(uint32_t cycles_khz)
{
    constexpr uint32_t enabled = 1 << 8, masked = 1 << 16;
    set_gate(nmi_vector, on_nothing);
    set_gate(spurious_vector, on_nothing);
    set_gate(wake_up_vector, on_wake_up);

    // The firmware leaves its own timer running.
    write_port<uint8_t>(0x21, 0xff);
    apic::reg(apic::LegacyLine) = masked;
    apic::reg(apic::Spurious) = enabled | spurious_vector;
    apic::reg(apic::Timer) = wake_up_vector;
    measure_timer(cycles_khz);
}

void sleep() { asm volatile("sti; hlt; cli" ::: "memory"); }

void sleep_a_second_at_most()
{
    apic::reg(apic::TimerStart) = ticks_per_second;
    sleep();
}

} // namespace nagi::stub
