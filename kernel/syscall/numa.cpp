// Memory policies, and moves between nodes. Nodes have Linux's numbers.
#include <asm/unistd.h>

#include "kernel/mm/layout.h"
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

bool is_own(const Thread& self, int pid) { return pid == 0 || pid == self.mailbox.pid || pid == self.tid(); }

// Moves each page for which `destination` names a node. Returns how many stayed.
template <class Destination>
long move_range(AddressSpace& space, Range range, bool may_move, Destination destination)
{
    long stayed = 0;
    const auto pages = space.pages.lock();
    pages->drop_untouched(range);
    if (may_move)
        pages->table.demote(range);
    pages->regions.for_each(range, [&](const Region& region, Range part) {
        pages->table.for_each(region.is_mirror() ? Range{} : part, [&](Pages::Leaf leaf) {
            if (leaf.slot->load().is_far_or_lost())
                return;
            if (const auto node = destination(leaf, Frame::at(leaf.slot->load().address()).node))
                stayed += !may_move || !pages->relocate(leaf, region.rights, {*node, 0});
        });
    });
    return stayed;
}

// Returns the page's node, after moving it if a node is given.
Result<long> locate(AddressSpace& space, UserAddr address, std::optional<unsigned> target)
{
    const auto pages = space.pages.lock();
    const Region* const region = pages->regions.tree().containing(address);
    if (!region || region->is_mirror())
        return region ? Errno::Remote : Errno::Fault;
    const auto node = [&] { return Frame::at(pages->table.find(address).slot->load().address()).node; };
    if (const Entry entry = pages->table.find(address).slot->load();
        entry.is_untouched() || entry.is_far_or_lost())
        return Errno::NoEntry;
    if (target && *target != node()) {
        TRY(pages->prepare(Range::around(address, page_size)));
        TRY(pages->relocate(pages->table.find(address), region->rights, {*target, 0}));
    }
    return node();
}

Result<long> node_of_page(Thread& self, UserAddr address)
{
    TRY(UserPtr<const char>(address).read());
    return locate(self.space(), address, std::nullopt);
}

} // namespace

Result<long> sys_set_mempolicy(Thread& self, uint32_t mode, UserPtr<const uint64_t> mask, uint64_t bits)
{
    const Policy policy = TRY(Policy::parse(mode, TRY(read_nodes(mask, bits))));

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
        const auto piece = self.space().pages.lock()->regions.first_piece(Range::at(address, 1));
        if (!piece || piece->is_mirror())
            return piece ? forward(self) : Errno::Fault;
        policy = piece->policy;
    } else if (flags != MPOL_F_MEMS_ALLOWED &&
               (raw(address) != 0 || (flags && policy.mode != MPOL_INTERLEAVE))) {
        return Errno::Invalid;
    }
    const long answer = !(flags & MPOL_F_NODE) ? policy.mode | policy.flags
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
    const Policy policy = TRY(Policy::parse(mode, TRY(read_nodes(mask, bits))));
    if (flags & ~(MPOL_MF_STRICT | MPOL_MF_MOVE | MPOL_MF_MOVE_ALL))
        return Errno::Invalid;
    if (flags & MPOL_MF_MOVE_ALL) // An empty range, so that Linux only checks the privilege.
        TRY(offload::perform(self, __NR_mbind, {0, 0, MPOL_DEFAULT, 0, 0, flags}));
    const Range range = TRY(layout::page_range(address, length, Errno::Invalid));
    const auto held = TRY(space.layout.lock(self));
    const size_t mapped = space.pages.lock()->regions.bytes_in(range);
    if (mapped != range.size() && (mapped == 0 || !policy.is_default()))
        return Errno::Fault;

    long misplaced = 0;
    TRY(layout::for_each_mapped_piece(space, range, [&](const Piece& piece) -> Result<void> {
        if (piece.is_mirror())
            return offload::perform(
                       self, __NR_mbind,
                       {raw(piece.range.start), piece.range.size(), mode, raw(mask.address()), bits, flags})
                .error();
        Attributes changed = piece;
        changed.policy = policy;
        {
            const auto pages = space.pages.lock();
            TRY(pages->prepare(piece.range));
            pages->regions.change(piece.range, changed);
        }
        if (!std::has_single_bit(frames::nodes())) {
            misplaced +=
                move_range(space, piece.range, flags & ~MPOL_MF_STRICT, [&](Pages::Leaf leaf, unsigned node) {
                    const bool is_allowed = policy.nodes == 0 || (policy.nodes & node_bit(node));
                    return is_allowed ? std::nullopt
                                      : std::optional(place(policy, leaf.range.start, leaf.size()).node);
                });
        }
        return {};
    }));
    return misplaced > 0 && (flags & MPOL_MF_STRICT) ? Result<long>(Errno::Io) : 0;
}

Result<long> sys_move_pages(Thread& self, int pid, uint64_t count, UserPtr<const UserAddr> pages,
                            UserPtr<const int> nodes, UserPtr<int> status, uint32_t flags)
{
    if (!is_own(self, pid))
        return forward(self);
    if (flags & ~MPOL_MF_MOVE)
        TRY(offload::perform(self, __NR_move_pages, {0, 0, 0, 0, 0, flags}));
    const auto held = TRY(self.space().layout.lock(self));
    for (uint64_t index = 0; index < count; index++) {
        std::optional<unsigned> target;
        if (nodes) {
            target = TRY((nodes + index).read());
            if (*target >= NAGI_MAX_NODES || !(frames::nodes() & node_bit(*target)))
                return Errno::NoDevice;
        }
        const auto node = locate(self.space(), TRY((pages + index).read()), target);
        if (node.error() == Errno::Remote)
            TRY(offload::perform(self, __NR_move_pages,
                                 {0, 1, raw((pages + index).address()),
                                  nodes ? raw((nodes + index).address()) : 0, raw((status + index).address()),
                                  flags}));
        else
            TRY((status + index).write(to_linux(node)));
        TRY(self.pause_for_breath());
    }
    return 0;
}

Result<long> sys_migrate_pages(Thread& self, int pid, uint64_t bits, UserPtr<const uint64_t> from,
                               UserPtr<const uint64_t> to)
{
    if (!is_own(self, pid))
        return forward(self);
    const NodeSet sources = TRY(read_nodes(from, bits));
    const Policy targets = TRY(Policy::parse(MPOL_INTERLEAVE, TRY(read_nodes(to, bits))));
    const auto held = TRY(self.space().layout.lock(self));
    return move_range(
        self.space(), all_addresses, true, [&](Pages::Leaf, unsigned node) -> std::optional<unsigned> {
            // The Nth of the old nodes goes to the Nth of the new.
            const size_t rank = std::popcount(sources & (node_bit(node) - 1));
            const unsigned target = targets.place(UserAddr{rank * page_size}, PageSize::Small, node).node;
            return (sources & node_bit(node)) && target != node ? std::optional(target) : std::nullopt;
        });
}

} // namespace nagi
