// Moves pages between the partition and far memory.
#include "kernel/mm/pages.h"

namespace nagi {
namespace {

std::byte* reach(Locked<FarTier>& tier, FarAddr address, arch::FarWindow& window)
{
    const uint64_t loan = tier.lock()->loan_at(address);
    return window.show(loan) + raw(address) % large_page_size;
}

} // namespace

Range Pages::first_block(Range range) const
{
    for (UserAddr at = range.start; at < range.end;) {
        const PageTable::Block block = table.find_block(at);
        if (!block.empty())
            return block.range;
        at = block.range.end;
    }
    return {};
}

Result<void> Pages::page_out(Range range)
{
    if (far->lock()->is_full())
        return Errno::NoSpace;

    // Once a page is not present, neither a core nor the driver can start to use it.
    Removed removed;
    for_each_pageable(range, [&](Leaf leaf, const Region&) {
        const Entry old =
            leaf.slot->update([](Entry entry) { return entry.is_seen() ? entry : entry.with_rights({}); });
        if (!old.is_seen() && old.may_be_cached())
            removed.mark_stale(leaf.range);
    });
    settle(removed);

    MemoryCore& core = MemoryCore::current();
    arch::FarWindow window(core.index());
    const auto move_out = [&](Leaf leaf, Entry near) -> Result<void> {
        const Frame& frame = Frame::at(near.address());
        Entry left;
        if (!near.is_untouched()) {
            const FarAddr target = TRY(far->lock()->take(leaf.size()));
            arch::copy_pages(reach(*far, target, window), frame.data(), leaf.range.size());
            left = Entry::far(target, leaf.size());
            far_bytes += leaf.range.size();
            core.counters().bytes_paged_out += leaf.range.size();
        }
        leaf.slot->store(left);
        usage.remove(frame, leaf.size());
        removed.take(near, leaf.range);
        return {};
    };
    Result<void> outcome;
    for_each_pageable(range, [&](Leaf leaf, const Region& region) {
        const Entry near = leaf.slot->load();
        if (!near.is_seen() && !(outcome && (outcome = move_out(leaf, near))))
            leaf.slot->store(near.with_rights(region.rights));
    });
    settle(removed);
    return outcome;
}

Result<void> Pages::fetch(Leaf leaf, const Region& region, const Policy& threads_policy,
                          arch::FarWindow& window)
{
    const Entry entry = leaf.slot->load();
    const Placement placement = place(policy_for(region, threads_policy), leaf.range.start, leaf.size());
    const Frame& frame = *TRY(frames::take(leaf.size(), placement)).release();
    arch::copy_pages(frame.data(), reach(*far, entry.far_address(), window), leaf.range.size());
    leaf.slot->store(Entry::page(frame.address(), leaf.size(), region.rights).written());
    drop_far(entry, leaf.size());
    usage.add(frame, leaf.size());
    MemoryCore::current().counters().bytes_paged_in += leaf.range.size();
    return {};
}

// As much as there is memory for.
void Pages::page_in(Range range, const Policy& threads_policy)
{
    arch::FarWindow window(MemoryCore::current().index());
    regions.for_each(range, [&](const Region& region, Range part) {
        const auto is_brought = [&](Leaf leaf) {
            return !leaf.slot->load().is_far() || fetch(leaf, region, threads_policy, window);
        };
        table.for_each(region.rights.none() ? Range{} : part, [&](Leaf leaf) {
            if (!is_brought(leaf) && leaf.size() == PageSize::Large && table.split(leaf))
                table.for_each(leaf.range, is_brought);
        });
    });
    usage.publish();
}

void Pages::drop_far(Entry entry, PageSize size)
{
    far->lock()->give(entry.far_address(), size);
    far_bytes -= bytes(size);
}

Result<void> Pages::show_to_core(UserAddr address, Access access)
{
    EntrySlot& slot = *table.find(address).slot;
    if (!slot.load().allows(access))
        return Errno::Again;
    slot.update([](Entry entry) { return entry.touched(); });
    if (tlb.core_tables.exist())
        TRY(tlb.core_tables.copy(table.find_block(address)));
    return {};
}

} // namespace nagi
