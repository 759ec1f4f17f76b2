// Memory policies, and moves between nodes. Nodes have Linux's numbers, but a card's one node is its own.
#include <asm/unistd.h>

#include "kernel/mm/layout.h"
#include "kernel/mm/linux_policy.h"
#include "kernel/mm/migration.h"
#include "kernel/process/peers.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

constexpr uint64_t most_mask_bits = page_size * 8;

// As on Linux, the count is one more than the bits that are read.
Result<NodeSet> read_nodes(UserPtr<const uint64_t> mask, uint64_t count)
{
    const uint64_t bits = count - 1;
    if (!mask || bits == 0)
        return 0;
    if (bits > most_mask_bits)
        return Errno::Invalid;
    const NodeSet nodes = TRY(mask.read());
    TRY((mask + (bits - 1) / 64).read());
    return bits < 64 ? nodes & (node_bit(bits) - 1) : nodes;
}

Result<void> write_nodes(UserPtr<uint64_t> mask, uint64_t count, NodeSet nodes)
{
    if (count - 1 > most_mask_bits)
        return Errno::Invalid;
    for (uint64_t word = 0; word * 64 < count - 1; word++)
        TRY((mask + word).write(word == 0 ? nodes : 0));
    return {};
}

Result<Policy> read_policy(Thread& self, uint32_t mode, UserPtr<const uint64_t> mask, uint64_t bits)
{
    const Policy policy = TRY(Policy::parse(mode, TRY(read_nodes(mask, bits))));
    if (policy.mode == Policy::weighted_interleave)
        TRY(fetch_weights(self));
    return policy;
}

Result<AddressSpace::Held> space_of(Thread& self, int pid)
{
    if (pid != 0 && pid != self.pid() && pid != self.tid())
        return find_peer(self, pid);
    self.space().hold();
    return AddressSpace::Held(&self.space());
}

// The page of zeros counts as the first node's.
Result<long> node_of_page(Thread& self, UserAddr address)
{
    TRY(UserPtr<const char>(address).read());
    const auto node = locate(self.space(), address, std::nullopt);
    return node.error() == Errno::Fault ? std::countr_zero(frames::nodes()) : node;
}

} // namespace

Result<long> sys_set_mempolicy(Thread& self, uint32_t mode, UserPtr<const uint64_t> mask, uint64_t bits)
{
    const Policy policy = TRY(read_policy(self, mode, mask, bits));
    self.node_known_to_linux = -1;
    self.request_work();

    // What was backed ahead of use must follow the policy that holds at its first touch.
    if (std::exchange(self.policy, policy) != policy && !std::has_single_bit(frames::nodes()))
        self.space().pages.lock()->drop_untouched(all_addresses);
    return 0;
}

Result<long> sys_get_mempolicy(Thread& self, UserPtr<int> mode, UserPtr<uint64_t> mask, uint64_t bits,
                               UserAddr address, uint64_t flags)
{
    if ((flags & ~uint64_t{MPOL_F_NODE | MPOL_F_ADDR}) && flags != MPOL_F_MEMS_ALLOWED)
        return Errno::Invalid;
    if (mask && bits < static_cast<uint64_t>(std::bit_width(frames::nodes())))
        return Errno::Invalid;
    Policy policy = flags == MPOL_F_MEMS_ALLOWED ? Policy{MPOL_DEFAULT, 0, frames::nodes()} : self.policy;
    if (flags & MPOL_F_ADDR) {
        address = arch::untagged(address);
        const auto piece = self.space().pages.lock()->regions.first_piece(Range::at(address, 1));
        if (!piece)
            return Errno::Fault;
        if (!piece->has_frames() && !is_on_card() &&
            (piece->policy.mode != MPOL_LOCAL || (flags & MPOL_F_NODE)))
            return forward(self);
        policy = piece->policy;
    } else if (flags != MPOL_F_MEMS_ALLOWED && (raw(address) != 0 || (flags && !policy.interleaves()))) {
        return Errno::Invalid;
    }
    const long answer = !(flags & MPOL_F_NODE) ? policy.mode | policy.to_abi().flags
                        : flags & MPOL_F_ADDR  ? TRY(node_of_page(self, address))
                                               : std::countr_zero(policy.nodes);
    TRY(mode.write_if_given(answer));
    if (mask)
        TRY(write_nodes(mask, bits, policy.nodes));
    return 0;
}

Result<long> sys_mbind(Thread& self, UserAddr address, size_t length, uint32_t mode,
                       UserPtr<const uint64_t> mask, uint64_t bits, uint32_t flags)
{
    AddressSpace& space = self.space();
    const Policy policy = TRY(read_policy(self, mode, mask, bits));
    if (flags & ~(MPOL_MF_STRICT | MPOL_MF_MOVE | MPOL_MF_MOVE_ALL))
        return Errno::Invalid;
    if (flags & MPOL_MF_MOVE_ALL) // An empty range, so that Linux only checks the privilege.
        TRY(self.perform(__NR_mbind, {0, 0, MPOL_DEFAULT, 0, 0, flags}));
    const Range range = TRY(layout::page_range(address, align_up(length), Errno::Invalid));
    const auto held = TRY(space.layout.lock(self));
    const size_t mapped = space.pages.lock()->regions.bytes_in(range);
    if (mapped != range.size() && (mapped == 0 || !policy.is_default()))
        return Errno::Fault;

    long misplaced = 0;
    TRY(layout::for_each_mapped_piece(space, range, [&](const Piece& piece) -> Result<void> {
        misplaced += TRY(piece.backing->bind(self, piece, {policy, mode, flags, mask.address(), bits}));
        return {};
    }));
    return misplaced > 0 && (flags & MPOL_MF_STRICT) && !policy.is_default() ? Result<long>(Errno::Io) : 0;
}

Result<long> sys_set_mempolicy_home_node(Thread& self, UserAddr address, size_t length, uint64_t node,
                                         uint64_t flags)
{
    const Range range = TRY(layout::page_range(address, align_up(length), Errno::Invalid));
    if (is_on_card() && node != 0)
        return Errno::Invalid;
    TRY(self.perform(__NR_set_mempolicy_home_node, {0, 0, node, flags}));
    const auto held = TRY(self.space().layout.lock(self));
    Result<long> outcome = range.empty() ? Result<long>(0) : Errno::NoEntry;
    TRY(layout::for_each_mapped_piece(self.space(), range, [&](const Piece& piece) -> Result<void> {
        if (piece.policy.is_default())
            return {};
        if (piece.policy.mode != MPOL_BIND && piece.policy.mode != MPOL_PREFERRED_MANY)
            return Errno::NotSupported;
        outcome = 0;
        return piece.backing->set_home_node(self, piece, node);
    }));
    return outcome;
}

Result<long> sys_move_pages(Thread& self, int pid, uint64_t count, UserPtr<const UserAddr> pages,
                            UserPtr<const int> nodes, UserPtr<int> status, uint32_t flags)
{
    const auto process = static_cast<uint64_t>(pid);
    if (flags & ~MPOL_MF_MOVE)
        TRY(self.perform(__NR_move_pages, {0, 0, 0, 0, 0, flags}));
    auto found = space_of(self, pid);
    if (!found)
        return forward(self);
    const AddressSpace::Held space = found.take();
    for (uint64_t index = 0; index < count; index++) {
        std::optional<unsigned> target;
        if (nodes) {
            target = TRY((nodes + index).read());
            if (*target >= NAGI_MAX_NODES || !(frames::nodes() & node_bit(*target)))
                return Errno::NoDevice;
        }
        const UserAddr address = arch::untagged(TRY((pages + index).read()));
        auto node = locate(*space, address, target);
        if (node.error() == Errno::Busy) {
            TRY(window::let_go(self, *space, Range::at(address, 1)));
            node = locate(*space, address, target);
        }
        if (node.error() == Errno::Remote)
            TRY(self.perform(__NR_move_pages, {process, 1, raw((pages + index).address()),
                                               nodes ? raw((nodes + index).address()) : 0,
                                               raw((status + index).address()), flags}));
        else
            TRY((status + index).write(to_linux(node)));
        TRY(self.between_steps());
    }
    return 0;
}

Result<long> sys_migrate_pages(Thread& self, int pid, uint64_t bits, UserPtr<const uint64_t> from,
                               UserPtr<const uint64_t> to)
{
    auto found = space_of(self, pid);
    if (!found)
        return forward(self);
    const AddressSpace::Held space = found.take();
    const NodeSet sources = TRY(read_nodes(from, bits));
    const Policy targets = TRY(Policy::parse(MPOL_INTERLEAVE, TRY(read_nodes(to, bits))));
    const long stayed = TRY(migrate(self, *space, all_addresses, true, [&](Pages::Leaf, unsigned node) {
        // The Nth of the old nodes goes to the Nth of the new.
        const size_t rank = std::popcount(sources & (node_bit(node) - 1));
        return sources & node_bit(node)
                   ? targets.place(UserAddr{rank * page_size}, PageSize::Small, node).node
                   : node;
    }));

    // Linux moves its own part. It would count what is in the window among the pages that stayed.
    if (!is_on_card())
        std::ignore = self.perform(__NR_migrate_pages, self.registers().arguments());
    return stayed;
}

} // namespace nagi
