#include "arch/x86_64/lwk/apic.h"

#include "arch/x86_64/apic_registers.h"
#include "arch/x86_64/lwk/kernel_map.h"
#include "base/atomic.h"
#include "kernel/hal/boot.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {
namespace {

using namespace apic_registers;

constexpr uint32_t base_msr = 0x1b, deadline_msr = 0x6e0, first_x2apic_msr = 0x800;
constexpr uint32_t masked = 1U << 16, deadline_mode = 2U << 17, sending = 1U << 12;
constexpr uint32_t longest_count = ~0U;

uint64_t ticks_per_cycle; // Of the timer, times 2^32.

bool is_x2apic() { return boot_record->machine.apic_base == 0; }
volatile uint32_t& mapped(Register name)
{
    return *reinterpret_cast<volatile uint32_t*>(apic_page + uint32_t{name});
}
uint32_t read(Register name) { return is_x2apic() ? read_msr(first_x2apic_msr + name / 16) : mapped(name); }

void write(Register name, uint32_t value)
{
    if (is_x2apic())
        write_msr(first_x2apic_msr + name / 16, value);
    else
        mapped(name) = value;
}

void send(uint32_t apic_id, uint8_t vector)
{
    if (is_x2apic()) {
        // This write is not ordered after earlier stores, which the target must see.
        asm volatile("mfence; lfence" ::: "memory");
        write_msr(first_x2apic_msr + Command / 16, uint64_t{apic_id} << 32 | vector);
        return;
    }
    full_barrier();
    while (mapped(Command) & sending)
        relax();
    mapped(CommandTarget) = apic_id << 24;
    mapped(Command) = vector;
}

// A pause between the readings only makes the rate seem lower, so the highest is the best.
void measure_timer()
{
    write(Timer, masked);
    for (int round = 0; round < 5; round++) {
        const uint64_t start = cycles();
        write(TimerStart, longest_count);
        while (cycles() - start < 2 * boot_record->cycles_khz)
            relax();
        const uint64_t ticks = longest_count - read(TimerNow);
        ticks_per_cycle = std::max(ticks_per_cycle, (ticks << 32) / (cycles() - start));
    }
    write(TimerStart, 0);
}

} // namespace

void enable_apic()
{
    constexpr uint64_t enabled = 1U << 11, extended = 1U << 10;
    constexpr uint32_t software_enabled = 1U << 8, divide_by_16 = 3;
    if (is_x2apic())
        write_msr(base_msr, read_msr(base_msr) | enabled | extended);
    write(Spurious, software_enabled | vector::spurious);
    write(TaskPriority, 0);
    write(TimerDivider, divide_by_16);
    if (!features.deadline_timer && ticks_per_cycle == 0)
        measure_timer();
    write(Timer, vector::timer | (features.deadline_timer ? deadline_mode : 0));
    asm volatile("mfence" ::: "memory"); // The mode must be set before the first deadline.
}

void end_interrupt() { write(EndOfInterrupt, 0); }
void unmask_counter_interrupt() { write(Counter, vector::counter); }
void interrupt_core(const nagi_core_record& target) { send(target.hardware_id, vector::from_core); }

void interrupt_linux(const nagi_core_record& own)
{
    const uint64_t route = load_acquire(own.doorbell);
    if (!is_on_card())
        return send(route >> 32, static_cast<uint8_t>(route));
    *reinterpret_cast<volatile uint32_t*>(doorbell_page +
                                          boot_record->crossing.doorbell_register % page_size) = route;
}

void set_timer(uint64_t deadline)
{
    if (features.deadline_timer) {
        write_msr(deadline_msr, deadline == never ? 0 : std::max<uint64_t>(deadline, 1));
    } else if (deadline == never) {
        write(TimerStart, 0);
    } else {
        const __uint128_t wait = deadline - std::min(deadline, cycles());
        write(TimerStart, std::min<__uint128_t>((wait * ticks_per_cycle >> 32) + 1, longest_count));
    }
}

} // namespace nagi::arch
