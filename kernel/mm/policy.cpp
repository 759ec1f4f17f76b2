#include "kernel/mm/policy.h"

#include "kernel/mm/memory_core.h"

namespace nagi {
namespace {

unsigned count(NodeSet nodes)
{
    unsigned members = 0;
    for (; nodes != 0; nodes &= nodes - 1)
        members++;
    return members;
}

// Counts round and round the set.
unsigned nth_node(NodeSet nodes, uint64_t n)
{
    for (n %= std::max(count(nodes), 1U); n > 0; n--)
        nodes &= nodes - 1;
    return std::countr_zero(nodes);
}

unsigned node_by_weight(NodeSet nodes, uint64_t n)
{
    const auto weight = [](NodeSet rest) {
        return std::max<unsigned>(MemoryCore::current().node_weights[std::countr_zero(rest)], 1);
    };
    unsigned sum = 0;
    for (NodeSet rest = nodes; rest != 0; rest &= rest - 1)
        sum += weight(rest);
    for (n %= std::max(sum, 1U); n >= weight(nodes) && !std::has_single_bit(nodes); nodes &= nodes - 1)
        n -= weight(nodes);
    return std::countr_zero(nodes);
}

NodeSet absolute(NodeSet relative)
{
    NodeSet nodes = 0;
    for (; relative != 0; relative &= relative - 1)
        nodes |= node_bit(nth_node(frames::nodes(), std::countr_zero(relative)));
    return nodes;
}

} // namespace

Result<Policy> Policy::parse(uint32_t mode_and_flags, NodeSet asked)
{
    const uint32_t flags = mode_and_flags & MPOL_MODE_FLAGS;
    const uint32_t mode = mode_and_flags & ~MPOL_MODE_FLAGS;
    const uint32_t numbering = flags & (MPOL_F_STATIC_NODES | MPOL_F_RELATIVE_NODES);
    if (mode > weighted_interleave || numbering == (MPOL_F_STATIC_NODES | MPOL_F_RELATIVE_NODES) ||
        ((flags & MPOL_F_NUMA_BALANCING) && mode != MPOL_BIND))
        return Errno::Invalid;

    if (mode == MPOL_DEFAULT)
        return asked == 0 ? Result<Policy>(Policy{}) : Errno::Invalid;
    if (mode == MPOL_LOCAL || (mode == MPOL_PREFERRED && asked == 0))
        return asked == 0 && numbering == 0 ? Result<Policy>(Policy{MPOL_LOCAL}) : Errno::Invalid;

    const NodeSet nodes = flags & MPOL_F_RELATIVE_NODES ? absolute(asked) : asked & frames::nodes();
    if (nodes == 0)
        return Errno::Invalid;
    return Policy{mode, flags, mode == MPOL_PREFERRED ? nodes & -nodes : nodes};
}

Placement Policy::place_among_nodes(uint64_t page_number, unsigned local_node) const
{
    if (mode == MPOL_INTERLEAVE)
        return {nth_node(nodes, page_number), frames::nodes()};
    if (mode == weighted_interleave)
        return {node_by_weight(nodes, page_number), frames::nodes()};
    if (const unsigned home = flags >> home_shift; home != 0)
        local_node = home - 1;
    const unsigned nearest = nodes & node_bit(local_node) ? local_node : std::countr_zero(nodes);
    return {nearest, mode == MPOL_BIND ? nodes : frames::nodes()};
}

} // namespace nagi
