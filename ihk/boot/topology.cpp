#include "ihk/boot/topology.h"

#include <hwloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "ihk/lib/error.h"

namespace nagi::ihk {
namespace {

// Linux holds the jobs' files, libraries and shared memory, so it keeps this and a quarter of the rest.
constexpr uint64_t left_to_linux = 256 << 20;
constexpr double largest_share = 0.75;

Core describe(hwloc_obj_t object)
{
    Core core{static_cast<unsigned>(std::max(hwloc_bitmap_first(object->nodeset), 0)), {}};
    for (int cpu = -1; (cpu = hwloc_bitmap_next(object->cpuset, cpu)) >= 0;)
        core.cpus.push_back(cpu);
    return core;
}

size_t count_taken(const Core& core, const CpuList& taken)
{
    return std::ranges::count_if(core.cpus,
                                 [&](uint32_t cpu) { return std::ranges::count(taken, cpu) != 0; });
}

struct Division {
    CpuList kept;
    Routes taken;
};

// Each stands for itself and for those that it serves.
size_t servers_needed(const Topology& topology, unsigned node)
{
    const size_t cores = std::ranges::count(topology, node, &Core::node);
    return (cores + NAGI_CORES_PER_LINUX_CPU) / (NAGI_CORES_PER_LINUX_CPU + 1);
}

Division divide(const Topology& topology, size_t least_kept_per_node)
{
    std::array<CpuList, NAGI_MAX_NODES> servers;
    std::array<size_t, NAGI_MAX_NODES> served{};
    Division division;
    for (const Core& core : topology) {
        const bool can_leave = core.node < NAGI_MAX_NODES && core.cpus.back() < NAGI_MAX_CPUS;
        const size_t kept_per_node = std::max(least_kept_per_node, servers_needed(topology, core.node));
        if (can_leave && servers[core.node].size() == kept_per_node) {
            const uint32_t server = servers[core.node][served[core.node]++ % kept_per_node];
            for (const uint32_t cpu : core.cpus)
                division.taken.push_back({cpu, server});
            continue;
        }
        if (can_leave)
            servers[core.node].push_back(core.cpus.front());
        division.kept.insert(division.kept.end(), core.cpus.begin(), core.cpus.end());
    }
    return division;
}

} // namespace

Topology read_topology()
{
    // The plugins find devices, which is slow. The x86 backend would visit each CPU.
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    hwloc_topology_t machine = nullptr;
    check(hwloc_topology_init(&machine) == 0, "read", "the topology");
    const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(machine, hwloc_topology_destroy);
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    check(hwloc_topology_load(machine) == 0, "read", "the topology");

    Topology topology;
    const int depth = hwloc_get_type_or_below_depth(machine, HWLOC_OBJ_CORE);
    for (hwloc_obj_t core = nullptr; (core = hwloc_get_next_obj_by_depth(machine, depth, core));) {
        if (!hwloc_bitmap_iszero(core->cpuset))
            topology.push_back(describe(core));
    }
    return topology;
}

CpuList cpus_of(const Topology& topology)
{
    CpuList cpus;
    for (const Core& core : topology)
        cpus.insert(cpus.end(), core.cpus.begin(), core.cpus.end());
    std::ranges::sort(cpus);
    return cpus;
}

Routes pick_cpus(const Topology& topology, const Interrupts& interrupts)
{
    for (size_t kept_per_node = 1;; kept_per_node++) {
        const auto [kept, routes] = divide(topology, kept_per_node);
        if (routes.empty() || have_room(kept, interrupts))
            return routes;
    }
}

nagi_amounts pick_memory(const Topology& topology, const CpuList& cpus, const nagi_amounts& available)
{
    nagi_amounts picked{};
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++) {
        double all = 0, taken = 0;
        for (const Core& core : topology) {
            all += core.node == node ? core.cpus.size() : 0;
            taken += core.node == node ? count_taken(core, cpus) : 0;
        }
        if (taken == 0 || available.bytes[node] <= left_to_linux)
            continue;
        const uint64_t bytes = (available.bytes[node] - left_to_linux) * std::min(taken / all, largest_share);
        picked.bytes[node] = bytes - bytes % memory_unit;
    }
    return picked;
}

CpuList siblings_left_behind(const Topology& topology, const CpuList& cpus)
{
    CpuList left;
    for (const Core& core : topology) {
        if (count_taken(core, cpus) != 0)
            std::ranges::copy_if(core.cpus, std::back_inserter(left),
                                 [&](uint32_t cpu) { return std::ranges::count(cpus, cpu) == 0; });
    }
    std::ranges::sort(left);
    return left;
}

} // namespace nagi::ihk
