// What sysfs says of the machine. What it does not say is the empty set.
//
// hwloc would not do, for this runs as any program starts a thread. It loads plugins, and so takes the lock
// that the thread's creator holds in a constructor, and it moves the caller to each CPU in turn.
#pragma once

#include <filesystem>

#include "comm/uti/cpus.h"

namespace nagi::uti {

class Topology {
public:
    explicit Topology(std::filesystem::path sysfs = "/sys") : sysfs_(std::move(sysfs)) {}

    Cpus of_node(unsigned node) const;
    Cpus sharing_node_with(unsigned cpu) const;
    Cpus sharing_cache_with(unsigned cpu, unsigned level) const;
    Cpus sharing_cores_with(const Cpus& cpus) const;
    Cpus near_adapters() const;

private:
    std::filesystem::path folder_of(unsigned cpu) const;

    std::filesystem::path sysfs_;
};

} // namespace nagi::uti
