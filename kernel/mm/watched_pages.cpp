// What the ioctls of a userfaultfd do to LWK memory.
#include <linux/userfaultfd.h>

#include "kernel/mm/pages.h"
#include "kernel/mm/zeros.h"

namespace nagi {

std::optional<nagi_user_fault> Pages::user_fault(UserAddr address, Access access) const
{
    const Region* const region = regions.tree().containing(address);
    const Entry entry = table.find(address).slot->load();
    const bool writes = access == Access::Write;
    if (!region || !(entry.empty() ? region->has(NAGI_REGION_WATCH_MISSING) : writes && entry.is_guarded()))
        return std::nullopt;
    const uint32_t flags =
        (writes ? UFFD_PAGEFAULT_FLAG_WRITE : 0) | (entry.empty() ? 0 : UFFD_PAGEFAULT_FLAG_WP);
    return nagi_user_fault{raw(address), usage.record().watch_changes, region->watcher, flags, true};
}

uint64_t Pages::watchers_of(Range range) const
{
    uint64_t watchers = 0;
    regions.for_each(range, [&](const Region& region, Range) { watchers |= uint64_t{1} << region.watcher; });
    return watchers & ~uint64_t{1};
}

Result<void> Pages::watch(Range range, nagi_watch wish)
{
    const size_t mapped = regions.bytes_in(range), mirrored = mapped - regions.bytes_with_frames(range);
    if (mirrored != 0 && mirrored == mapped)
        return Errno::Remote;
    if (mapped == 0 || mirrored != 0 || regions.bytes_in(range, NAGI_REGION_HUGETLB) != 0)
        return Errno::Invalid;
    if (watchers_of(range) & ~(uint64_t{1} << wish.watcher))
        return wish.flags != 0 ? Errno::Busy : Errno::Invalid;
    while (const auto piece = regions.first_piece(range)) {
        TRY(prepare(piece->range));
        Attributes changed = *piece;
        changed.end_watch();
        changed.flags |= wish.flags;
        changed.watcher = wish.flags != 0 ? wish.watcher : 0;
        regions.change(piece->range, changed);
        if (!changed.has(NAGI_REGION_WATCH_WRITES))
            lift_guards(piece->range);
        if (changed.has(NAGI_REGION_WATCH_MISSING))
            drop_untouched(piece->range);
        range.start = piece->range.end;
    }
    return {};
}

// The regions keep their bounds, so this cannot fail.
void Pages::forget_watcher(unsigned watcher)
{
    regions.for_each(all_addresses, [&](Region& region, Range range) {
        if (region.watcher == watcher) {
            region.end_watch();
            lift_guards(range);
        }
    });
}

void Pages::lift_guards(Range range)
{
    regions.for_each(range, [&](const Region& region, Range part) {
        table.for_each(part, [&](Leaf leaf) {
            if (leaf.slot->load().is_guarded())
                leaf.slot->update([&](Entry entry) { return entry.unguarded().with_rights(region.rights); });
        });
    });
    usage.record().watch_changes++;
}

Result<void> Pages::guard(Range range, bool is_wanted)
{
    const size_t mapped = regions.bytes_in(range);
    if (mapped == 0 || regions.bytes_in(range, NAGI_REGION_WATCH_WRITES) != mapped)
        return mapped != 0 && regions.bytes_with_frames(range) == 0 ? Errno::Remote : Errno::NoEntry;
    TRY(cut(range));
    if (!is_wanted) {
        lift_guards(range);
        return {};
    }
    watches_by_page_ = NAGI_REGION_WATCHED;
    if (far)
        page_in(range, {});
    drop_untouched(range);
    table.demote(range);
    Result<void> outcome;
    table.for_each(range, [&](Leaf leaf) {
        if (leaf.slot->load().is_far())
            outcome = Errno::NoMemory;
        else if (!leaf.slot->load().is_lost())
            leaf.slot->update([](Entry entry) { return entry.guarded(); });
    });
    tlb.flush(range);
    return outcome;
}

Result<void> Pages::fill(UserAddr address, uint64_t how, const void* contents)
{
    const Region* const region = regions.tree().containing(address);
    if (!region || region->watcher == 0)
        return region && !region->has_frames() ? Errno::Remote : Errno::NoEntry;
    if ((how & NAGI_FILL_GUARDED) && !region->has(NAGI_REGION_WATCH_WRITES))
        return Errno::Invalid;
    drop_untouched(Range::around(address, page_size));
    if (!table.find(address).slot->load().empty())
        return Errno::Exists;
    if (how & NAGI_FILL_GUARDED)
        watches_by_page_ = NAGI_REGION_WATCHED;
    EntrySlot& slot = *TRY(table.prepare(address, PageSize::Small));
    Entry entry = zeros::entry(PageSize::Small, region->rights);
    if (!(how & NAGI_FILL_WITH_ZEROS)) {
        const Frame& frame =
            *TRY(frames::take(PageSize::Small, place(region->policy, address, PageSize::Small))).release();
        arch::copy_pages(frame.data(), contents, page_size);
        entry = Entry::page(frame.address(), PageSize::Small, region->rights).written();
        usage.add(frame, PageSize::Small);
        usage.publish();
    }
    slot.store(how & NAGI_FILL_GUARDED ? entry.guarded() : entry);
    usage.record().watch_changes++;
    return {};
}

} // namespace nagi
