#include "comm/uti/cpus.h"

#include <sched.h>

#include <charconv>

namespace nagi::uti {
namespace {

std::optional<size_t> parse_cpu(std::string_view text)
{
    size_t cpu = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), cpu);
    if (error != std::errc{} || end != text.end() || cpu >= Cpus{}.size())
        return {};
    return cpu;
}

} // namespace

std::optional<Cpus> parse_cpus(std::string_view list)
{
    Cpus cpus;
    for (bool more = !list.empty(); more;) {
        const std::string_view range = list.substr(0, list.find(','));
        const size_t dash = range.find('-');
        const auto first = parse_cpu(range.substr(0, dash));
        const auto last = dash == range.npos ? first : parse_cpu(range.substr(dash + 1));
        if (!first || !last || *first > *last)
            return {};
        for (size_t cpu = *first; cpu <= *last; ++cpu)
            cpus.set(cpu);
        more = range.size() < list.size();
        list.remove_prefix(range.size() + more);
    }
    return cpus;
}

unsigned first_of(const Cpus& cpus)
{
    unsigned cpu = 0;
    while (cpu < cpus.size() && !cpus[cpu])
        ++cpu;
    return cpu;
}

Cpus affinity_of(pid_t thread)
{
    Cpus cpus;
    sched_getaffinity(thread, sizeof cpus, reinterpret_cast<cpu_set_t*>(&cpus));
    return cpus;
}

void set_affinity(pid_t thread, const Cpus& cpus)
{
    sched_setaffinity(thread, sizeof cpus, reinterpret_cast<const cpu_set_t*>(&cpus));
}

} // namespace nagi::uti
