#include "kernel/mm/page_use.h"

namespace nagi {
namespace {

uint8_t describe(const Pages& pages, UserAddr address)
{
    const Region* const region = pages.regions.tree().containing(address);
    if (region ? !region->has_frames() : address >= pages.bounds.end)
        return NAGI_PAGE_IS_LINUXS;
    if (!region)
        return 0;
    const Pages::Leaf leaf = pages.table.find(address);
    const Entry entry = leaf.slot->load();
    const uint8_t if_new = region->has(NAGI_REGION_SAVED) ? 0 : NAGI_PAGE_CHANGED;
    if (entry.is_untouched() || entry.is_lost())
        return if_new;
    const uint8_t present = NAGI_PAGE_PRESENT | (entry.is_guarded() ? NAGI_PAGE_GUARDED : 0);
    if (entry.is_zero())
        return present | if_new;
    if (entry.is_far())
        return NAGI_PAGE_FAR | NAGI_PAGE_CHANGED;
    return present | (entry.is_as_saved() ? if_new : uint8_t{NAGI_PAGE_CHANGED}) |
           (Frame::at(entry.address()).owners == 1 ? NAGI_PAGE_EXCLUSIVE : 0);
}

} // namespace

void describe_pages(AddressSpace& space, UserAddr start, nagi_page_facts& facts)
{
    const auto pages = space.pages.share();
    for (__u8& page : facts.pages) {
        page = describe(*pages, start);
        start += page_size;
    }
}

// With a table for each core, the hardware sets its bits there. All pages then go on counting as used.
void forget_use(AddressSpace& space, uint64_t what)
{
    const auto pages = space.pages.lock();
    if (pages->tlb.core_tables.exist())
        return;
    pages->drop_untouched(all_addresses); // Or a read would make one seem written.
    pages->regions.for_each_with_frames(all_addresses, [&](Region& region, Range range) {
        if (what == NAGI_USE_WRITES)
            region.flags |= NAGI_REGION_SAVED;
        pages->table.for_each(range, [&](Pages::Leaf leaf) {
            leaf.slot->update([&](Entry entry) {
                if (!entry.has_own_frame() || entry.is_untouched())
                    return entry;
                return what == NAGI_USE_WRITES ? entry.saved() : entry.aged();
            });
        });
    });
    pages->tlb.flush(all_addresses);
}

} // namespace nagi
