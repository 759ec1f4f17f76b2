#include "arch/x86_64/lwk/machine_check.h"
#include "base/atomic.h"
#include "kernel/hal/boot.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {
namespace {

constexpr uint32_t reference_msr = 0xe7, actual_msr = 0xe8;
constexpr uint64_t frequency_interval_ms = 100, error_interval_ms = 60'000;

void measure_frequency(CpuState& cpu)
{
    if (const auto khz =
            cpu.frequency.read_khz(read_msr(actual_msr), read_msr(reference_msr), boot_record->cycles_khz))
        store_release(cpu.record->frequency_khz, *khz);
}

} // namespace

// So that a core which has had no work yet has a frequency to show.
void start_upkeep(CpuState& cpu)
{
    if (!boot_record->machine.counts_frequency)
        return;
    cpu.frequency.start(read_msr(actual_msr), read_msr(reference_msr));
    for (const uint64_t start = cycles(); cycles() - start < 2 * boot_record->cycles_khz;)
        relax();
}

[[gnu::noinline]] void do_upkeep(CpuState& cpu, uint64_t now, bool is_idle)
{
    cpu.next_upkeep = now + frequency_interval_ms * boot_record->cycles_khz;
    if (boot_record->machine.counts_frequency)
        measure_frequency(cpu);
    if (is_idle && now >= cpu.next_look_for_errors) {
        cpu.next_look_for_errors = now + error_interval_ms * boot_record->cycles_khz;
        look_for_errors(*cpu.record);
    }
}

} // namespace nagi::arch
