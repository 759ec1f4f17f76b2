#include "comm/uti/topology.h"

#include <fstream>
#include <string>

namespace nagi::uti {
namespace {

namespace fs = std::filesystem;

std::string first_line(const fs::path& file)
{
    std::string line;
    std::getline(std::ifstream(file), line);
    return line;
}

Cpus listed_in(const fs::path& file) { return parse_cpus(first_line(file)).value_or(Cpus{}); }

// A folder that is missing has none.
fs::directory_iterator entries_of(const fs::path& folder)
{
    std::error_code ignored;
    return {folder, ignored};
}

} // namespace

fs::path Topology::folder_of(unsigned cpu) const
{
    return sysfs_ / "devices/system/cpu" / ("cpu" + std::to_string(cpu));
}

Cpus Topology::of_node(unsigned node) const
{
    return listed_in(sysfs_ / "devices/system/node" / ("node" + std::to_string(node)) / "cpulist");
}

Cpus Topology::sharing_node_with(unsigned cpu) const
{
    for (const auto& entry : entries_of(folder_of(cpu)))
        if (entry.path().filename().string().starts_with("node"))
            return listed_in(entry.path() / "cpulist");
    return {};
}

Cpus Topology::sharing_cache_with(unsigned cpu, unsigned level) const
{
    Cpus cpus;
    for (const auto& cache : entries_of(folder_of(cpu) / "cache"))
        if (first_line(cache.path() / "level") == std::to_string(level))
            cpus |= listed_in(cache.path() / "shared_cpu_list");
    return cpus;
}

Cpus Topology::sharing_cores_with(const Cpus& cpus) const
{
    Cpus siblings;
    for (unsigned cpu = 0; cpu < cpus.size(); ++cpu)
        if (cpus[cpu] && !siblings[cpu])
            siblings |= listed_in(folder_of(cpu) / "topology/thread_siblings_list");
    return siblings;
}

Cpus Topology::near_adapters() const
{
    Cpus cpus;
    for (const auto& adapter : entries_of(sysfs_ / "class/infiniband"))
        cpus |= listed_in(adapter.path() / "device/local_cpulist");
    return cpus;
}

} // namespace nagi::uti
