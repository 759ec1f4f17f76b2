// Puts LWK memory behind an address.
#include "kernel/mm/pages.h"

namespace nagi {
namespace {

// It is no error if another core fills the slot first.
inline Result<void> map_zeros(EntrySlot& slot, Placement placement, PageSize size, Rights rights,
                              Pages::Need need, Usage& usage)
{
    frames::Owned frame = TRY(frames::take_zeroed(size, placement));
    const Entry entry = Entry::page(frame->address(), size, rights);
    if (slot.replace({}, need == Pages::Need::Firm ? entry.touched() : entry)) [[likely]]
        usage.add(*frame.release());
    return {};
}

} // namespace

Result<void> Pages::back_if_empty(UserAddr address, Access access, const Policy& threads_policy) const
{
    const Region* const region = regions.tree().containing(address);
    if (!region || region->is_mirror() || !region->rights.allow(access))
        return Errno::Again;
    const Leaf leaf = table.find(address);
    return leaf.slot->load().empty() ? back(leaf, address, *region, policy_for(*region, threads_policy))
                                     : Errno::Again;
}

Result<void> Pages::resolve(UserAddr address, Access access, const Policy& threads_policy)
{
    const Region* region = regions.tree().containing(address);
    if (!region) [[unlikely]] {
        if (address >= bounds.end)
            return address < arch::user_limit ? Errno::Remote : Errno::Fault;
        region = TRY(grow_stack(address));
    }
    if (!region->rights.allow(access))
        return Errno::Denied;
    if (region->is_mirror())
        return Errno::Remote;

    const Leaf leaf = table.find(address);
    const Entry entry = leaf.slot->load();
    if (entry.empty())
        return back(leaf, address, *region, policy_for(*region, threads_policy));
    if (entry.is_far_or_lost()) {
        if (entry.is_lost())
            return Errno::BadMemory;
        page_in(leaf.range, threads_policy);
        return table.find(address).slot->load().is_far() ? Errno::NoMemory : Errno::None;
    }
    if (entry.is_shared() && access == Access::Write)
        return unshare(leaf, *region, threads_policy);
    leaf.slot->update([](Entry old) { return old.touched(); });
    return {};
}

Result<Region*> Pages::grow_stack(UserAddr address)
{
    Region* const stack = regions.tree().first_ending_above(address);
    if (!stack || !stack->is_stack())
        return Errno::Fault;
    const Region* const below = regions.tree().last_starting_below(address);
    const UserAddr floor = !below                                      ? bounds.start
                           : below->rights.none() || below->is_stack() ? below->range.end
                                                                       : below->range.end + stack_guard_gap;
    const auto may_start_at = [&](UserAddr start) {
        return start >= floor && stack->range.end - start <= limits.stack &&
               may_grow(stack->range.start - start, *stack);
    };

    // A stack that has grown this far is likely to grow on.
    const UserAddr generous = align_down(address, large_page_size);
    const bool is_deep = stack->range.end - address > large_page_size;
    const UserAddr start = is_deep && may_start_at(generous) ? generous : align_down(address);
    if (!may_start_at(start))
        return Errno::Fault;
    regions.extend_down(*stack, start);
    return stack;
}

bool Pages::deserves_large_page(Range large, const Region& region) const
{
    constexpr size_t shallow_stack = 256 << 10;
    if (!region.range.contains(large) || needs_small_pages(region))
        return false;
    if (region.has(NAGI_REGION_HUGETLB))
        return true;
    if (region.has(NAGI_REGION_THREAD_STACK) && region.range.end - large.end < shallow_stack)
        return false;

    // A reservation that could never be filled is likely to be used sparsely, unless it is used in order.
    const auto is_used = [&](UserAddr address) { return !table.find(address).slot->load().is_untouched(); };
    return (far || memory_is_plentiful()) && usage.record().plenty > 0 &&
           (region.range.size() <= frames::total_bytes() || is_used(large.start - page_size));
}

Result<void> Pages::map_large(UserAddr start, Rights rights, const Policy& policy, Need need) const
{
    EntrySlot& slot = *TRY(table.prepare(start, PageSize::Large));
    Usage counted = usage;
    TRY(map_zeros(slot, place(policy, start, PageSize::Large), PageSize::Large, rights, need, counted));
    counted.publish();
    return {};
}

inline Result<void> Pages::back(Leaf hole, UserAddr address, const Region& region, const Policy& policy) const
{
    const Range large = Range::around(address, large_page_size);
    const bool has_table = !hole.range.contains(large);
    if (!has_table && deserves_large_page(large, region) &&
        map_large(large.start, region.rights, policy, Need::Firm))
        return {};
    EntrySlot& slot = has_table ? *hole.slot : *TRY(table.prepare(address, PageSize::Small));
    Usage counted = usage;
    TRY(map_zeros(slot, place(policy, address, PageSize::Small), PageSize::Small, region.rights, Need::Firm,
                  counted));
    counted.publish();
    return {};
}

Result<void> Pages::fill_holes(Range range, const Region& region, const Policy& threads_policy,
                               Need need) const
{
    const Policy& policy = policy_for(region, threads_policy);
    if (const Leaf leaf = table.find(range.start); leaf.range.size() >= large_page_size) {
        if (!leaf.slot->load().empty() || (range.size() == large_page_size && !needs_small_pages(region) &&
                                           map_large(range.start, region.rights, policy, need)))
            return {};
    }
    auto prepared = table.prepare(range.start, PageSize::Small);
    if (!prepared)
        return prepared.error() == Errno::Again ? Errno::None : prepared.error();
    EntrySlot* slot = prepared.take();
    Usage counted = usage;
    Result<void> outcome;
    for (UserAddr at = range.start; at < range.end && outcome; at += page_size, slot++) {
        if (slot->load().empty())
            outcome = map_zeros(*slot, place(policy, at, PageSize::Small), PageSize::Small, region.rights,
                                need, counted);
    }
    counted.publish();
    return outcome;
}

Result<void> Pages::unshare(Leaf leaf, const Region& region, const Policy& threads_policy)
{
    const Entry entry = leaf.slot->load();
    if (!entry.is_shared())
        return {};
    if (Frame::at(entry.address()).owners > 1)
        return relocate(leaf, region.rights,
                        place(policy_for(region, threads_policy), leaf.range.start, leaf.size()));
    leaf.slot->store(Entry::page(entry.address(), leaf.size(), region.rights).touched());
    return {};
}

Result<void> Pages::relocate(Leaf leaf, Rights rights, Placement placement)
{
    // No core may go on using the old frame once another can use the new one.
    const Entry old = leaf.slot->exchange({});
    tlb.flush(leaf.range);
    const Frame& source = Frame::at(old.address());
    if (const auto copied = old.is_seen() ? Errno::Busy : map_copy(leaf.range, source, rights, placement);
        !copied) {
        leaf.slot->store(old);
        return copied;
    }
    Removed removed;
    usage.remove(source);
    removed.take(old, leaf.range);
    settle(removed);
    return {};
}

// The page's slot is empty.
Result<void> Pages::map_copy(Range page, const Frame& source, Rights rights, Placement placement)
{
    EntrySlot& slot = *TRY(table.prepare(page.start, source.size));
    auto taken = frames::take(source.size, placement);
    if (!taken)
        return source.size == PageSize::Large ? copy_in_pieces(page, source, rights, placement)
                                              : taken.error();
    const Frame& copy = *taken.take().release();
    arch::copy_pages(copy.data(), source.data(), page.size());
    slot.store(Entry::page(copy.address(), source.size, rights).touched());
    usage.add(copy);
    return {};
}

// All or nothing. The large page's slot is empty.
Result<void> Pages::copy_in_pieces(Range large, const Frame& source, Rights rights, Placement placement)
{
    FrameList pieces;
    const auto gather = [&]() -> Result<EntrySlot*> {
        for (size_t page = 0; page < pages_per_large_page; page++)
            pieces.push(*TRY(frames::take(PageSize::Small, placement)).release());
        return table.prepare(large.start, PageSize::Small);
    };
    auto slots = gather();
    if (!slots) {
        frames::give_all(pieces);
        return slots.error();
    }
    for (size_t page = 0; page < pages_per_large_page; page++) {
        const Frame& piece = pieces.pop();
        arch::copy_pages(piece.data(), source.data() + page * page_size, page_size);
        slots.take()[page].store(Entry::page(piece.address(), PageSize::Small, rights).touched());
        usage.add(piece);
    }
    return {};
}

} // namespace nagi
