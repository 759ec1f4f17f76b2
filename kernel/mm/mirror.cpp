// Linux's memory, as the LWK maps it.
#include "kernel/mm/pages.h"

namespace nagi {

Result<void> Pages::install(const nagi_mirror_pages& mirrored)
{
    // Linux has taken pages back since it looked, perhaps these. The fault will come again.
    if (mirrored.revocations != revocations_)
        return {};
    const Region* region = nullptr;
    for (unsigned page = 0; page < mirrored.count; page++) {
        const UserAddr address = UserAddr{mirrored.start} + page * page_size;
        const uint64_t found = mirrored.pages[page];
        // A SYSCALL at the very end of the last page would return to an address that is not canonical.
        if (!(found & NAGI_MIRROR_PRESENT) || address >= arch::user_limit)
            continue;
        if (!region || !region->range.contains(address))
            region = regions.tree().containing(address);
        if (region ? region->has_frames() || region->rights.none() : address < bounds.end)
            continue;
        const uint32_t by_linux =
            (found & NAGI_MIRROR_WRITABLE ? PROT_WRITE : 0) | (mirrored.executable ? PROT_EXEC : 0);
        const Rights rights{PROT_READ |
                            (region ? (by_linux | ~Rights::all) & region->rights.bits : by_linux)};

        // An entry that is there has the same frame, or it would have been revoked. It may only gain rights.
        EntrySlot& slot = *TRY(table.prepare(address, PageSize::Small));
        if (slot.load().empty() || rights.writable())
            slot.exchange(Entry::mirror(PhysAddr{align_down(found)}, rights, mirrored.cache_mode).written());
    }
    return {};
}

void Pages::revoke(Range range)
{
    revocations_++;
    Removed removed;
    table.for_each(range & all_addresses, [&](Leaf leaf) {
        if (leaf.slot->load().is_mirror()) {
            leaf.slot->exchange({});
            removed.mark_stale(leaf.range);
        }
    });
    settle(removed);
}

} // namespace nagi
