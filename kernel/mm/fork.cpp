// A child gets copies of the pages that Linux has seen, and shares the rest until either side writes.
#include "kernel/mm/pages.h"

namespace nagi {

Result<void> Pages::copy_to(Pages& child, bool alone)
{
    const auto is_inherited = [](const Region& region) {
        return region.has_frames() && !region.has(NAGI_REGION_DONT_FORK | NAGI_REGION_WIPE_ON_FORK);
    };

    // First stop all writes, so that the child sees one moment.
    table.demote(all_addresses);
    regions.for_each(all_addresses, [&](const Region& region, Range range) {
        if (!is_inherited(region))
            return;
        table.for_each(range, [&](Leaf leaf) {
            if (leaf.slot->load().has_own_frame() && !(alone && leaf.slot->load().is_untouched()))
                leaf.slot->update([&](Entry entry) {
                    return entry.is_seen() ? entry.with_rights(region.rights.without_write())
                                           : entry.shared();
                });
        });
    });
    tlb.flush(all_addresses);

    has_been_in_fork_ = child.has_been_in_fork_ = true;
    child.small_pages_only = small_pages_only;
    child.stack_room = stack_room;
    Result<void> outcome = names.copy_to(child.names);
    regions.for_each(all_addresses, [&](const Region& region, Range range) {
        if (outcome && !region.has(NAGI_REGION_DONT_FORK) && (outcome = child.regions.reserve())) {
            Attributes attributes = region;
            attributes.flags &= ~(NAGI_REGION_LOCKED | NAGI_REGION_LOCK_ON_FAULT);
            attributes.end_watch();
            child.regions.add(range, attributes);
        }
        if (!is_inherited(region))
            return;
        table.for_each(range, [&](Leaf leaf) {
            if (outcome)
                outcome = give_to_child(child, leaf, region);
            if (leaf.slot->load().is_seen())
                leaf.slot->update([&](Entry entry) { return entry.with_rights(region.rights); });
        });
        show_long_work();
    });
    child.usage.publish();
    child.usage.change_discount(child.usage.record().resident);
    return outcome;
}

Result<void> Pages::give_to_child(Pages& child, Leaf leaf, const Region& region)
{
    const Entry entry = leaf.slot->load();
    if (!entry.has_own_frame()) {
        TRY(child.table.prepare(leaf.range.start, leaf.size()))->store(entry.unguarded());
        if (entry.is_far()) {
            far->lock()->share(entry.far_address(), leaf.size());
            child.far_bytes += leaf.range.size();
        }
        return {};
    }

    // A page that is not frozen was untouched, and what Linux has put there since is the parent's alone.
    if (!entry.is_shared() && !entry.is_seen())
        return {};
    Frame& frame = Frame::at(entry.address());
    if (entry.is_seen()) {
        TRY(child.map_copy(leaf.range, frame, region.rights, {frame.node, frames::nodes()}));
        child.usage.change_discount(-leaf.range.size()); // It is the child's own.
        return {};
    }
    TRY(child.table.prepare(leaf.range.start, leaf.size()))->store(entry.unguarded());
    shares::add(frame, leaf.size());
    child.usage.add(frame, leaf.size());
    return {};
}

} // namespace nagi
