#include "ihk/lib/interrupts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>

#include "admin/interrupts.h"
#include "ihk/lib/file.h"

namespace nagi::ihk {
namespace {

constexpr size_t usable_per_cpu = arch::device_vectors_per_cpu * 9 / 10;

// Linux tells this only by the way it refuses: it looks at the interrupt before it looks at the text.
bool is_bound(const std::string& affinity_file)
{
    return !write_text(affinity_file, "?") && (errno == EIO || errno == EPERM);
}

std::optional<CpuList> read_cpus(const std::string& affinity_file)
{
    try {
        return parse_cpus(read_text(affinity_file).value_or(""));
    } catch (const std::invalid_argument&) {
        return std::nullopt; // It is gone, or names CPUs beyond Nagi's limit.
    }
}

} // namespace

Interrupts read_interrupts()
{
    Interrupts interrupts;
    for (const unsigned number : numbered_entries("/sys/kernel/irq")) {
        const auto chip = read_text(fmt::format("/sys/kernel/irq/{}/chip_name", number));
        if (!arch::chip_needs_vectors(chip.value_or("")))
            continue;
        const std::string affinity_file = fmt::format("/proc/irq/{}/smp_affinity_list", number);
        if (const auto cpus = is_bound(affinity_file) ? read_cpus(affinity_file) : std::nullopt)
            interrupts.bound.push_back(*cpus);
        else
            interrupts.movable++;
    }
    return interrupts;
}

bool have_room(const CpuList& cpus, const Interrupts& interrupts)
{
    size_t needed = interrupts.movable;
    for (const CpuList& its_cpus : interrupts.bound)
        needed +=
            std::ranges::count_if(its_cpus, [&](uint32_t cpu) { return std::ranges::count(cpus, cpu) != 0; });
    return needed <= cpus.size() * usable_per_cpu;
}

} // namespace nagi::ihk
