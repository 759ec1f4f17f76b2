// Puts LWK memory behind an address.
#include "kernel/mm/memory_task.h"
#include "kernel/mm/pages.h"
#include "kernel/mm/zeros.h"

namespace nagi {
namespace {

// It is no error if another core fills the slot first.
inline Result<void> map_zeros(EntrySlot& slot, Placement placement, PageSize size, Rights rights,
                              Pages::Need need, Usage& usage)
{
    frames::Owned frame = TRY(frames::take_zeroed(size, placement));
    const Entry entry = Entry::page(frame->address(), size, rights);
    if (slot.replace({}, need == Pages::Need::Firm    ? entry.written()
                         : need == Pages::Need::Spare ? entry
                                                      : entry.touched())) [[likely]]
        usage.add(*frame.release(), size);
    return {};
}

} // namespace

[[gnu::always_inline]] inline Result<void> Pages::back(Leaf hole, UserAddr address, const Region& region,
                                                       const Policy& policy, Need need, Usage& counted) const
{
    const Range large = Range::around(address, large_page_size);
    const bool has_table = !hole.range.contains(large);
    if (!has_table && deserves_large_page(large, region) &&
        map_large(hole, large.start, region.rights, policy, need))
        return {};
    EntrySlot& slot = has_table ? *hole.slot : *TRY(table.prepare(address, PageSize::Small));
    return map_zeros(slot, place(policy, address, PageSize::Small), PageSize::Small, region.rights, need,
                     counted);
}

Result<void> Pages::back(Leaf hole, UserAddr address, const Region& region, const Policy& policy,
                         Need need) const
{
    Usage counted = usage;
    TRY(back(hole, address, region, policy, need, counted));
    counted.publish();
    return {};
}

Result<void> Pages::back_if_empty(UserAddr address, Access access, const Policy& threads_policy,
                                  Usage& counted) const
{
    const Region* const region = regions.with_frames_at(address);
    if (!region || region->has(NAGI_REGION_WATCH_MISSING) || !region->rights.allow(access))
        return Errno::Again;
    const Leaf leaf = table.find(address);
    if (!leaf.slot->load().empty())
        return Errno::Again;
    const Policy& policy = policy_for(*region, threads_policy);
    return access == Access::Write ? back(leaf, address, *region, policy, Need::Firm, counted)
                                   : back_for_reading(leaf, address, *region, policy);
}

Result<void> Pages::back_if_empty(UserAddr address, Access access, const Policy& threads_policy) const
{
    Usage counted = usage;
    TRY(back_if_empty(address, access, threads_policy, counted));
    counted.publish();
    return {};
}

const MemoryTask* Pages::running_thread() const
{
    const MemoryCore& core = MemoryCore::current();
    return core.tlb == &tlb ? static_cast<const MemoryTask*>(core.task) : nullptr;
}

Result<const Region*> Pages::find_region(UserAddr address, Access access)
{
    const Region* region = regions.tree().containing(address);
    if (!region) [[unlikely]] {
        if (address >= bounds.end)
            return address < arch::user_limit ? Errno::Remote : Errno::Fault;
        region = TRY(grow_stack(address));
    }
    if (!region->rights.allow(access))
        return Errno::Denied;
    if (!region->has_frames())
        return Errno::Remote;
    if (region->watcher != 0 && user_fault(address, access))
        return Errno::Watched;
    return region;
}

Result<void> Pages::resolve(UserAddr address, Access access, const Policy& threads_policy)
{
    const Region& region = *TRY(find_region(address, access));
    const Leaf leaf = table.find(address);
    const Entry entry = leaf.slot->load();
    if (entry.empty()) {
        const Policy& policy = policy_for(region, threads_policy);
        return access == Access::Write ? back(leaf, address, region, policy, Need::Firm)
                                       : back_for_reading(leaf, address, region, policy);
    }
    if (entry.is_far_or_lost())
        return bring_back(leaf, address, threads_policy);
    if (entry.is_shared() && access == Access::Write)
        return copy_on_write(address, region, threads_policy);
    if (access == Access::Execute && !entry.allows(access)) [[unlikely]]
        make_runnable(leaf);
    leaf.slot->update([](Entry old) { return old.touched(); });
    return {};
}

Result<void> Pages::make_own(UserAddr address, Range reach, Access access, const Policy& threads_policy)
{
    const Region& region = *TRY(find_region(address, access));
    const Leaf leaf = table.find(address);
    const Entry entry = leaf.slot->load();
    if (entry.empty())
        return back(leaf, address, region, policy_for(region, threads_policy),
                    access == Access::Write ? Need::Firm : Need::ForReading);
    if (entry.is_far_or_lost())
        return bring_back(leaf, address, threads_policy);
    if (reach.size() == page_size || !unshare(reach & region.range, region, threads_policy))
        TRY(unshare(Range::around(address, page_size), region, threads_policy));
    return {};
}

Result<std::byte*> Pages::force(UserAddr address, Access access)
{
    const Region* const region = regions.with_frames_at(address);
    if (!region)
        return Errno::Fault;
    if (user_fault(address, access))
        return Errno::Watched;
    if (const Leaf leaf = table.find(address); leaf.slot->load().is_far_or_lost())
        TRY(bring_back(leaf, address, {}));
    if (access == Access::Write) {
        if (const Leaf leaf = table.find(address); leaf.slot->load().empty())
            TRY(back(leaf, address, *region, region->policy, Need::Firm));
        TRY(unshare(Range::around(address, page_size), *region, {}));
        table.find(address).slot->update([](Entry entry) { return entry.written(); });
    }
    const Leaf leaf = table.find(address);
    const Entry entry = leaf.slot->load();
    return direct(entry.has_own_frame() ? entry.address() + (address - leaf.range.start)
                                        : zeros::page + raw(address) % page_size);
}

Result<void> Pages::bring_back(Leaf leaf, UserAddr address, const Policy& threads_policy)
{
    if (leaf.slot->load().is_lost())
        return Errno::BadMemory;
    page_in(leaf.range, threads_policy);
    return table.find(address).slot->load().is_far() ? Errno::NoMemory : Errno::None;
}

Result<Region*> Pages::grow_stack(UserAddr address)
{
    Region* const stack = regions.tree().first_ending_above(address);
    if (!stack || !stack->is_stack() || (window_is_sparse && !stack_room.contains(address)))
        return Errno::Fault;
    const Region* const below = regions.tree().last_starting_below(address);
    const UserAddr floor = !below                                      ? bounds.start
                           : below->rights.none() || below->is_stack() ? below->range.end
                                                                       : below->range.end + stack_guard_gap;
    const MemoryTask* const running = running_thread();
    const nagi_limits& limits = running ? running->limits() : usage.record().limits;
    const auto may_start_at = [&](UserAddr start) {
        return start >= floor && stack->range.end - start <= limits.stack &&
               may_grow(stack->range.start - start, *stack, limits);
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
    return (region.backing->is_paged || memory_is_plentiful()) && usage.record().plenty > 0 &&
           (region.range.size() <= frames::total_bytes() || is_used(large.start - page_size));
}

Result<void> Pages::map_large(Leaf hole, UserAddr start, Rights rights, const Policy& policy, Need need) const
{
    EntrySlot& slot =
        hole.range.size() == large_page_size ? *hole.slot : *TRY(table.prepare(start, PageSize::Large));
    Usage counted = usage;
    TRY(map_zeros(slot, place(policy, start, PageSize::Large), PageSize::Large, rights, need, counted));
    counted.publish();
    return {};
}

[[gnu::noinline]] Result<void> Pages::back_for_reading(Leaf hole, UserAddr address, const Region& region,
                                                       const Policy& policy) const
{
    if (region.has(NAGI_REGION_HUGETLB | NAGI_REGION_LOCKED))
        return back(hole, address, region, policy, Need::Firm);
    const Range large = Range::around(address, large_page_size);
    const bool is_whole = hole.range.contains(large) && region.range.contains(large) &&
                          !needs_small_pages(region) && region.rights.key() == 0;
    const PageSize size = is_whole ? PageSize::Large : PageSize::Small;
    TRY(table.prepare(address, size))->replace({}, zeros::entry(size, region.rights));
    return {};
}

Result<void> Pages::replace_zeros(Leaf leaf, UserAddr address, const Region& region, const Policy& policy)
{
    if (leaf.size() == PageSize::Large && is_watched_by_page(region)) // The rest must not go missing.
        return split(leaf);
    const Entry zero = leaf.slot->exchange({});
    tlb.flush(leaf.range);
    Region lesser = region;
    lesser.rights = zero.is_guarded() ? region.rights.without_write() : region.rights;
    const auto backed = back(leaf, address, lesser, policy, Need::ForReading);
    if (!backed)
        leaf.slot->replace({}, zero);
    else if (zero.is_guarded())
        leaf.slot->update([](Entry entry) { return entry.guarded(); });
    return backed;
}

Result<void> Pages::fill_holes(Range range, const Region& region, const Policy& threads_policy,
                               Need need) const
{
    const Policy& policy = policy_for(region, threads_policy);
    if (const Leaf leaf = table.find(range.start); leaf.range.size() >= large_page_size) {
        if (!leaf.slot->load().empty() || (range.size() == large_page_size && !needs_small_pages(region) &&
                                           map_large(leaf, range.start, region.rights, policy, need)))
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

} // namespace nagi
