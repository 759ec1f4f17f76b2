#include "kernel/mm/migration.h"

namespace nagi {

Result<long> locate(AddressSpace& space, UserAddr address, std::optional<unsigned> target)
{
    const auto pages = space.pages.lock();
    const Region* const region = pages->regions.tree().containing(address);
    if (region && !region->has_frames() && is_on_card())
        return 0; // To a program there, all memory lies on the card's one node.
    if (!region || !region->has_frames())
        return region ? Errno::Remote : Errno::Fault;
    const auto node = [&] { return Frame::at(pages->table.find(address).slot->load().address()).node; };
    if (const Entry entry = pages->table.find(address).slot->load();
        entry.is_untouched() || !entry.has_own_frame())
        return entry.is_zero() ? Errno::Fault : Errno::NoEntry;
    if (target && *target != node()) {
        pages->table.demote(Range::at(address, 1));
        if (!region->has(NAGI_REGION_HUGETLB))
            TRY(pages->cut(Range::around(address, page_size)));
        TRY(pages->relocate(pages->table.find(address), region->rights, {*target, 0}));
    }
    return node();
}

} // namespace nagi
