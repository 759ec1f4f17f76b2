// Chooses a utility thread's CPUs.
#pragma once

#include <uti.h>

#include <vector>

#include "comm/uti/topology.h"

namespace nagi::uti {

struct Wishes {
    uti_attr_t attributes;
    std::optional<Cpus> listed; // UTI_CPU_SET
    Cpus creator_cpus;
    unsigned creator_cpu;
    unsigned turn; // Threads that each want one CPU get different ones by this.
};

struct Placement {
    Cpus cpus;
    std::vector<const char*> unmet;
};

// Each wish narrows `allowed` in turn. One that would leave nothing is passed over.
Placement place(const Wishes& wishes, const Cpus& allowed, const Topology& topology);

} // namespace nagi::uti
