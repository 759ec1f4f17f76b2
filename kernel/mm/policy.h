// NUMA memory policies.
#pragma once

#include <linux/mempolicy.h>

#include <bit>

#include "kernel/frames/frames.h"

namespace nagi {

struct Policy {
    static constexpr uint32_t weighted_interleave = 6; // Newer than the headers.

    uint32_t mode = MPOL_DEFAULT;
    uint32_t flags = 0; // MPOL_F_ bits. Above them lies one more than the home node, or 0.
    NodeSet nodes = 0;  // Empty exactly for the default and local modes. Otherwise all have LWK memory.

    // Applies Linux's rules to what a program asked for.
    static Result<Policy> parse(uint32_t mode_and_flags, NodeSet nodes);

    bool is_default() const { return mode == MPOL_DEFAULT; }
    bool operator==(const Policy&) const = default;
    bool interleaves() const { return mode == MPOL_INTERLEAVE || mode == weighted_interleave; }
    nagi_policy to_abi() const { return {mode, flags & MPOL_MODE_FLAGS, nodes}; }
    Policy with_home(unsigned node) const { return {mode, to_abi().flags | (node + 1) << home_shift, nodes}; }

    Placement place(UserAddr address, PageSize size, unsigned local_node) const
    {
        if (nodes == 0) [[likely]]
            return {local_node, frames::nodes()};
        return place_among_nodes(raw(address) / bytes(size), local_node);
    }

private:
    static constexpr int home_shift = 16;

    Placement place_among_nodes(uint64_t page_number, unsigned local_node) const;
};

} // namespace nagi
