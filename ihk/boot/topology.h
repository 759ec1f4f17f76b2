// The cores that Linux still has, and the choice of a partition from them.
#pragma once

#include "ihk/lib/interrupts.h"

namespace nagi::ihk {

struct Core {
    unsigned node;
    CpuList cpus; // Its hardware threads.
};

using Topology = std::vector<Core>;

Topology read_topology();

// In rising order.
CpuList cpus_of(const Topology& topology);

// Whole cores, all but the first few of each node: as many as the others' calls and Linux's devices need.
// Those stay with Linux, and share the interrupts from the node's other cores.
Routes pick_cpus(const Topology& topology, const Interrupts& interrupts);

// Memory beside the CPUs, in proportion to their share of each node. `available` is what Linux could give.
nagi_amounts pick_memory(const Topology& topology, const CpuList& cpus, const nagi_amounts& available);

// The hardware threads that would stay with Linux on cores of which `cpus` takes a part.
CpuList siblings_left_behind(const Topology& topology, const CpuList& cpus);

} // namespace nagi::ihk
