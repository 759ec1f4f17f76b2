#include "comm/uti/placement.h"

namespace nagi::uti {
namespace {

// The CPUs that have something in common with the creator's. Level 0 is its node, and the others are its
// caches.
struct Neighbourhood {
    unsigned level;
    uint64_t same, different;
    const char* name;
};

constexpr Neighbourhood neighbourhoods[] = {
    {0, UTI_FLAG_SAME_NUMA_DOMAIN, UTI_FLAG_DIFFERENT_NUMA_DOMAIN, "the NUMA domain"},
    {3, UTI_FLAG_SAME_L3, UTI_FLAG_DIFFERENT_L3, "the L3 cache"},
    {2, UTI_FLAG_SAME_L2, UTI_FLAG_DIFFERENT_L2, "the L2 cache"},
    {1, UTI_FLAG_SAME_L1, UTI_FLAG_DIFFERENT_L1, "the L1 cache"},
};

constexpr uint64_t wants_one_cpu = UTI_FLAG_EXCLUSIVE_CPU | UTI_FLAG_CPU_INTENSIVE | UTI_FLAG_NON_COOPERATIVE;

Cpus of_nodes(const uti_attr_t& attributes, const Topology& topology)
{
    Cpus cpus;
    for (unsigned node = 0; node < UTI_MAX_NUMA_DOMAINS; ++node)
        if (attributes.numa_set[node / 64] >> node % 64 & 1)
            cpus |= topology.of_node(node);
    return cpus;
}

Cpus one_of(const Cpus& cpus, unsigned turn)
{
    size_t to_pass = turn % cpus.count();
    for (size_t cpu = 0;; ++cpu)
        if (cpus[cpu] && to_pass-- == 0)
            return Cpus{}.set(cpu);
}

} // namespace

Placement place(const Wishes& wishes, const Cpus& allowed, const Topology& topology)
{
    Placement placement{allowed, {}};
    const auto narrow = [&](const Cpus& wanted) {
        const bool possible = (placement.cpus & wanted).any();
        if (possible)
            placement.cpus &= wanted;
        return possible;
    };
    const auto wish = [&](const Cpus& wanted, const char* name) {
        if (!narrow(wanted))
            placement.unmet.push_back(name);
    };
    const uint64_t flags = wishes.attributes.flags;
    const bool stays = flags & UTI_FLAG_PREFER_LWK;

    if (wishes.listed && !stays)
        wish(*wishes.listed, "UTI_CPU_SET");
    wish(stays ? wishes.creator_cpus : ~wishes.creator_cpus, "the creator's CPUs");
    if (flags & UTI_FLAG_NUMA_SET)
        wish(of_nodes(wishes.attributes, topology), "the set of NUMA domains");
    for (const auto& [level, same, different, name] : neighbourhoods) {
        if (!(flags & (same | different)))
            continue;
        const Cpus near = level ? topology.sharing_cache_with(wishes.creator_cpu, level)
                                : topology.sharing_node_with(wishes.creator_cpu);
        wish(flags & same ? near : ~near, name);
    }
    if (flags & UTI_FLAG_FABRIC_INTR_AFFINITY)
        wish(topology.near_adapters(), "the fabric's adapters");
    // A hyperthread that polls slows its sibling down.
    if ((placement.cpus & wishes.creator_cpus).none())
        narrow(~topology.sharing_cores_with(wishes.creator_cpus));
    if (!wishes.listed && !(flags & UTI_FLAG_NUMA_SET))
        narrow(topology.sharing_node_with(wishes.creator_cpu));
    if (flags & wants_one_cpu)
        placement.cpus = one_of(placement.cpus, wishes.turn);
    return placement;
}

} // namespace nagi::uti
