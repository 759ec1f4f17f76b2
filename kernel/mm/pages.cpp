// What a change of layout does to the page table.
#include "kernel/mm/pages.h"

namespace nagi {

bool Pages::may_grow(size_t bytes, const Attributes& attributes, const nagi_limits& limits) const
{
    const RegionMap::Totals& totals = regions.totals();
    return totals.mapped + bytes <= limits.address_space &&
           (!attributes.is_data() || totals.data + bytes <= limits.data);
}

Result<void> Pages::prepare(Range range)
{
    TRY(regions.reserve());
    return cut(range);
}

// At the limit of regions, or with no memory left, this is how a program gets out.
Result<void> Pages::prepare_to_unmap(Range range)
{
    if (!regions.reserve()) [[unlikely]] {
        const Region* const around = regions.tree().containing(range.start);
        if (around && around->range.start < range.start && range.end < around->range.end)
            return Errno::NoMemory;
    }
    return cut(range);
}

Result<void> Pages::cut(Range range)
{
    TRY(cut_at(range.start));
    return cut_at(range.end);
}

Result<void> Pages::cut_at(UserAddr address)
{
    if (!is_aligned(address, huge_page_size))
        table.demote(Range::at(address, 1));
    if (is_aligned(address, large_page_size))
        return {};
    if (regions.totals().huge != 0) {
        const Region* const region = regions.tree().containing(address);
        if (region && region->has(NAGI_REGION_HUGETLB) && !is_aligned(address, region->unit()))
            return Errno::Invalid;
    }
    const Leaf leaf = table.find(address);
    return leaf.range.size() == large_page_size && !leaf.slot->load().empty() ? split(leaf) : Result<void>();
}

Result<void> Pages::split(Leaf large)
{
    const Entry entry = large.slot->load();
    TRY(table.split(large));
    if (entry.has_own_frame()) {
        usage.count_in_parts(Frame::at(entry.address()));
        shares::split(Frame::at(entry.address()));
    }
    return {};
}

// The moment that we give up our share in a frame, another owner may free it. So no TLB may have it by then.
[[gnu::noinline]] void Pages::stop_using_shares(Range range)
{
    Removed hidden;
    table.for_each(range, [&](Leaf leaf) {
        if (const Entry entry = leaf.slot->load(); !entry.has_own_frame() || !entry.is_shared())
            return;
        if (leaf.slot->update([](Entry entry) { return entry.with_rights({}); }).may_be_cached())
            hidden.mark_stale(leaf.range);
    });
    if (!hidden.stale.empty())
        tlb.flush(hidden.stale);
}

[[gnu::always_inline]] inline void Pages::give_up(Entry entry, Range page, Removed& removed)
{
    if (entry.has_own_frame()) {
        usage.remove(Frame::at(entry.address()), size_of(page));
        removed.take(entry, page);
    } else if (entry.is_far()) {
        drop_far(entry, size_of(page));
    }
}

void Pages::clear(Range range, Removed& removed)
{
    table.demote(range);
    if (has_been_in_fork_) [[unlikely]]
        stop_using_shares(range);
    table.for_each(range, [&](Leaf leaf) {
        const Entry entry = leaf.slot->exchange({});
        if (entry.may_be_cached())
            removed.mark_stale(leaf.range);
        give_up(entry, leaf.range, removed);
    });
}

void Pages::settle(Removed& removed)
{
    if (!removed.stale.empty())
        tlb.flush(std::exchange(removed.stale, {}),
                  removed.has_tables ? Tlb::Freeing::Tables : Tlb::Freeing::Pages);
    frames::give_all(removed.unseen);
    usage.publish();
    if (removed.left_to_others != 0) [[unlikely]]
        usage.change_discount(-std::exchange(removed.left_to_others, 0));
}

void Pages::discard(Range range, Removed& removed)
{
    clear(range, removed);
    settle(removed);
}

void Pages::unmap(Range range, Removed& removed)
{
    regions.remove(range);
    clear(range, removed);

    // Above the window are mirrored pages that no region describes, so there the tables stay.
    const Range hole = regions.hole_around(range, all_addresses);
    if (hole.size() >= large_page_size && range.start < bounds.end)
        table.prune(range, hole & Range{hole.start, bounds.end}, removed);
    settle(removed);
}

// No thread is left that could use a page, so shares need not leave the TLBs first.
void Pages::dismantle(Removed& removed)
{
    table.dismantle(removed, [&](Entry entry, Range page) { give_up(entry, page, removed); });
    settle(removed);
}

void Pages::protect(Range range, const Attributes& attributes, Removed& removed)
{
    regions.change(range, attributes);
    if (!attributes.has_frames())
        return discard(range, removed); // Only Linux knows which of the pages may be written.
    table.demote(range);
    table.for_each(range, [&](Leaf leaf) {
        if (leaf.slot->load().is_far_or_lost())
            return;
        // A table has no key, so a large page of zeros cannot stay.
        const bool goes =
            leaf.slot->load().is_zero() && leaf.size() == PageSize::Large && attributes.rights.key() != 0;
        const Entry old = leaf.slot->update(
            [&](Entry entry) { return goes ? Entry() : entry.with_rights(attributes.rights); });
        const auto loses = [&](Access access) {
            return old.allows(access) && !attributes.rights.allow(access);
        };
        if (old.may_be_cached() && (loses(Access::Read) || loses(Access::Write) || loses(Access::Execute) ||
                                    !old.has_checks_of(attributes.rights)))
            removed.mark_stale(leaf.range);
        if (old.is_seen() && attributes.rights.none())
            removed.mark_shown(leaf.range);
    });
    settle(removed);
}

// Moves pages but no region. Nothing is mapped at the target. On failure no page has moved.
Result<void> Pages::move(Range from, UserAddr to, Removed& removed)
{
    const auto target_of = [&](Leaf leaf) { return to + (leaf.range.start - from.start); };
    Result<void> outcome;
    table.demote(from);
    table.for_each(from, [&](Leaf leaf) {
        const Range target = Range::at(target_of(leaf), leaf.range.size());
        if (outcome && leaf.size() == PageSize::Large &&
            !(is_aligned(target.start, large_page_size) && table.find(target.start).range.contains(target)))
            outcome = split(leaf);
    });
    table.for_each(from, [&](Leaf leaf) {
        if (outcome)
            outcome = table.prepare(target_of(leaf), leaf.size()).error();
    });
    TRY(outcome);
    table.for_each(from, [&](Leaf leaf) {
        const Entry entry = leaf.slot->exchange({});
        table.prepare(target_of(leaf), leaf.size()).take()->store(entry.unsaved());
        removed.mark_stale(leaf.range);
        if (entry.is_seen())
            removed.mark_shown(leaf.range);
    });
    settle(removed);
    return {};
}

// No TLB has an untouched page, so this interrupts no core. Returns the bytes that it let go of.
size_t Pages::drop_untouched(Range range)
{
    Removed removed;
    size_t dropped = 0;
    table.demote(range, PageTable::Which::Untouched);
    table.for_each(range, [&](Leaf leaf) {
        const Entry entry = leaf.slot->load();
        if (entry.is_untouched() && leaf.slot->replace(entry, {})) {
            usage.remove(Frame::at(entry.address()), leaf.size());
            removed.take(entry, leaf.range);
            dropped += leaf.range.size();
        }
    });
    settle(removed);
    return dropped;
}

} // namespace nagi
