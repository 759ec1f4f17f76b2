// Linux's memory, as the LWK maps it.
#include "kernel/hal/kernel_map.h"
#include "kernel/mm/pages.h"

namespace nagi {
namespace {

// An entry that is there has the same frame, or it is about to be revoked. Some CPUs must wait for that.
bool may_take_place(const EntrySlot& slot, uint64_t found)
{
    if (!arch::breaks_before_making)
        return true;
    const Entry old = slot.load();
    return old.empty() || raw(old.address()) == align_down(found);
}

// An entry may only gain rights.
void map_lent_pages(EntrySlot* slot, std::span<const uint64_t> list, Rights rights, uint64_t cache_mode)
{
    const Entry for_reading = Entry::mirror({}, rights.without_write(), cache_mode).written();
    const Entry for_writing = Entry::mirror({}, rights, cache_mode).written();
    for (const uint64_t found : list) {
        if ((found & NAGI_MIRROR_WRITABLE) && may_take_place(*slot, found))
            slot->store(for_writing.at(PhysAddr{align_down(found)}));
        else if ((found & NAGI_MIRROR_PRESENT) && slot->load().empty())
            slot->store(for_reading.at(PhysAddr{align_down(found)}));
        slot++;
    }
}

// A card may get pages from both sides at once.
void map_on_card(EntrySlot* slot, std::span<const uint64_t> list, Rights rights)
{
    for (const uint64_t found : list) {
        const PhysAddr page{align_down(found)};
        const Rights granted = found & NAGI_MIRROR_WRITABLE ? rights : rights.without_write();
        const bool is_new = (found & NAGI_MIRROR_PRESENT) && slot->load().empty();
        if (is_new && rights.executable() && !lies_across(page))
            arch::refresh_code(page, Cpu::current().index());
        if (is_new || (found & NAGI_MIRROR_WRITABLE))
            slot->store((lies_across(page) ? Entry::across(page, granted) : Entry::mirror(page, granted, 0))
                            .written());
        slot++;
    }
}

bool is_large_page(std::span<const uint64_t> list)
{
    const auto is_gap = [](uint64_t page, uint64_t next) { return next != page + page_size; };
    return list.size() == pages_per_large_page && (list[0] & NAGI_MIRROR_PRESENT) &&
           is_aligned(align_down(list[0]), large_page_size) &&
           std::ranges::adjacent_find(list, is_gap) == list.end();
}

// Gives false if the block has small pages.
Result<bool> map_large_page(const PageTable& table, UserAddr start, uint64_t first, Rights rights)
{
    EntrySlot& slot = *TRY(table.prepare(start, PageSize::Large));
    const bool is_writable = first & NAGI_MIRROR_WRITABLE;
    if (table.find(start).size() == PageSize::Small)
        return false;
    if (is_writable ? may_take_place(slot, first) : slot.load().empty())
        slot.store(
            Entry::large_mirror(PhysAddr{align_down(first)}, is_writable ? rights : rights.without_write())
                .written());
    return true;
}

Result<EntrySlot*> prepare_small_pages(PageTable& table, UserAddr start)
{
    auto slots = table.prepare(start, PageSize::Small);
    if (slots.error() != Errno::Again) [[likely]]
        return slots;
    TRY(table.split(table.find(start)));
    return table.prepare(start, PageSize::Small);
}

} // namespace

Result<void> Pages::install(const nagi_mirror_pages& lent, const uint64_t* list)
{
    // Linux has taken pages back since it looked, perhaps these. The fault will come again.
    if (lent.revocations != revocations_)
        return {};

    // A SYSCALL at the very end of the last page would return to an address that is not canonical.
    const Range all = Range::at(UserAddr{lent.start}, lent.count * page_size) & Range{{}, arch::user_limit};
    const uint32_t by_linux = PROT_READ | PROT_WRITE | (lent.executable ? PROT_EXEC : 0);
    const auto map = [&](Range part, Rights rights) -> Result<void> {
        const std::span pages(list + (part.start - all.start) / page_size, part.size() / page_size);
        if (is_on_card()) [[unlikely]] {
            map_on_card(TRY(prepare_small_pages(table, part.start)), pages, rights);
            return {};
        }
        if (is_large_page(pages) && lent.cache_mode == 0 &&
            TRY(map_large_page(table, part.start, pages[0], rights)))
            return {};
        map_lent_pages(TRY(prepare_small_pages(table, part.start)), pages, rights, lent.cache_mode);
        return {};
    };
    for (UserAddr at = all.start; at < all.end;) {
        const Region* const region = regions.tree().first_ending_above(at);
        if (region && region->range.contains(at)) {
            if (!region->has_frames() && !region->rights.none())
                TRY(map(Range{at, all.end} & region->range,
                        {PROT_READ | ((by_linux | ~Rights::all) & region->rights.bits)}));
            at = region->range.end;
        } else {
            // Above the window, what no region describes is the proxy's.
            const Range hole{std::max(at, bounds.end),
                             region ? std::min(region->range.start, all.end) : all.end};
            if (hole.start < hole.end)
                TRY(map(hole, {by_linux}));
            at = hole.end;
        }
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
