#include "slurm/plan.h"

#include <algorithm>
#include <array>

#include "ihk/lib/error.h"

namespace nagi::slurm {

using namespace ihk;

void Settings::read(std::span<char* const> arguments)
{
    for (const std::string_view argument : arguments) {
        const size_t equals = argument.find('=');
        const std::string_view name = argument.substr(0, equals), value = argument.substr(equals + 1);
        if (equals != argument.npos && name == "linux_cpus")
            linux_cpus = parse_cpus(value);
        else if (equals != argument.npos && name == "memory_percent")
            memory_percent = parse_number(value, name, 101);
        else
            throw Error(EINVAL,
                        "plugstack.conf has '{}', and the plugin takes linux_cpus=CPULIST and "
                        "memory_percent=N",
                        argument);
    }
}

Plan make_plan(const Settings& settings, const Allocation& step,
               const std::function<unsigned(uint32_t)>& node_of)
{
    const CpuList& kept = settings.linux_cpus;
    Plan plan;
    std::array<unsigned, NAGI_MAX_NODES> cpus_on_node{};
    for (const uint32_t cpu : step.cpus) {
        if (std::ranges::count(kept, cpu))
            continue;
        const unsigned node = node_of(cpu);
        const auto cost = [&](uint32_t server) {
            return std::pair(node_of(server) != node,
                             std::ranges::count(plan.routes, server, &nagi_route::linux_cpu));
        };
        plan.cpus.push_back(cpu);
        plan.routes.push_back({cpu, std::ranges::min(kept, {}, cost)});
        cpus_on_node.at(node)++;
    }
    if (plan.cpus.size() < step.tasks)
        throw Error(EINVAL,
                    "each task needs a CPU of the LWK, and {} would share {}: the step has CPUs {}, "
                    "and Linux keeps {}",
                    step.tasks, plan.cpus.size(), format_cpus(step.cpus), format_cpus(kept));

    const uint64_t bytes = (step.memory_mib << 20) / 100 * settings.memory_percent;
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++) {
        plan.memory.bytes[node] = bytes * cpus_on_node[node] / plan.cpus.size() / memory_unit * memory_unit;
        if (step.memory_mib && cpus_on_node[node] && plan.memory.bytes[node] == 0)
            throw Error(EINVAL,
                        "{}% of the step's {} MiB is too little memory for an LWK: ask for more with --mem",
                        settings.memory_percent, step.memory_mib);
    }
    return plan;
}

} // namespace nagi::slurm
