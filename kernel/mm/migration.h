// Moves the LWK's pages between nodes.
#pragma once

#include "kernel/mm/window.h"

namespace nagi {

// Moves each page for which `destination` names another node. Returns how many stayed.
template <class Destination>
Result<long> migrate(MemoryTask& self, AddressSpace& space, Range range, bool may_move,
                     Destination destination)
{
    if (may_move && window::seen_bytes(space, range) != 0)
        TRY(window::let_go(self, space, range));
    long stayed = 0;
    const auto pages = space.pages.lock();
    pages->drop_untouched(range);
    if (may_move)
        pages->table.demote(range);
    pages->regions.for_each_with_frames(range, [&](const Region& region, Range part) {
        pages->table.for_each(part, [&](Pages::Leaf leaf) {
            if (!leaf.slot->load().has_own_frame())
                return;
            const unsigned node = Frame::at(leaf.slot->load().address()).node;
            if (const unsigned target = destination(leaf, node); target != node)
                stayed += !may_move || !pages->relocate(leaf, region.rights, {target, 0});
        });
    });
    return stayed;
}

// Returns the page's node, after moving it if a node is given. Busy: Linux has seen it. Remote: it is
// Linux's.
Result<long> locate(AddressSpace& space, UserAddr address, std::optional<unsigned> target);

} // namespace nagi
