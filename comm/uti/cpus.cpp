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

Cpus own_affinity()
{
    Cpus cpus;
    sched_getaffinity(0, sizeof cpus, reinterpret_cast<cpu_set_t*>(&cpus));
    return cpus;
}

bool set_own_affinity(const Cpus& cpus)
{
    return sched_setaffinity(0, sizeof cpus, reinterpret_cast<const cpu_set_t*>(&cpus)) == 0;
}

} // namespace nagi::uti
