#include "kernel/mm/page_table.h"

#include "kernel/hal/kernel_map.h"
#include "kernel/mm/tlb.h"

namespace nagi {

Result<void> PageTable::create(__u64& size, Tlb* tlb)
{
    root_ = TRY(frames::take_for_kernel()).release()->data<EntrySlot>();
    arch::share_kernel_map(root_);
    size_ = &size;
    tlb_ = tlb;
    count_tables(+1);
    return {};
}

PageTable::~PageTable()
{
    if (root_)
        frames::give(Frame::at(root()));
}

Result<EntrySlot*> PageTable::prepare(UserAddr address, int leaf_level) const
{
    EntrySlot* table = root_;
    for (int level = arch::top_level; level > leaf_level; level--) {
        EntrySlot& slot = table[arch::index_at(level, address)];
        if (holds_runs(level))
            return slot.load().is_run() ? Result<EntrySlot*>(Errno::Again)
                                        : &slot + arch::index_at(0, address);
        if (slot.load().empty()) [[unlikely]] {
            frames::Owned fresh = TRY(frames::take_for_kernel());
            if (slot.replace({}, Entry::table(fresh->address()))) {
                std::ignore = fresh.release();
                count_tables(+1);
            }
        }
        if (!slot.load().is_table()) [[unlikely]]
            return Errno::Again;
        table = direct<EntrySlot>(slot.load().address());
    }
    return &table[arch::index_at(leaf_level, address)];
}

// The first frame is on no list, so its link can hold the table that makes demotion unable to fail.
Result<void> PageTable::map_huge(UserAddr start, Frame& first, Entry entry)
{
    EntrySlot& slot = *TRY(prepare(start, huge_level));
    if (!slot.load().empty())
        return Errno::Exists;
    first.next = TRY(frames::take_for_kernel()).release();
    count_tables(+1);
    huge_count_++;
    slot.store(entry);
    return {};
}

// While the slot is empty, neither the hardware nor the driver can add a bit that we would miss. A core that
// faults there waits for the lock, and then finds the new entries.
Entry PageTable::take_for_resizing(Leaf leaf) const
{
    const Entry old = leaf.slot->exchange({});
    if (arch::breaks_before_making && old.may_be_cached())
        tlb_->flush(leaf.range);
    return old;
}

void PageTable::demote_each(Range range, Which which)
{
    for (UserAddr at = range.start; at < range.end;) {
        const Leaf leaf = find(at);
        at = std::max(leaf.range.end, Range::around(at, huge_page_size).end);
        const Entry found = leaf.slot->load();
        if (leaf.range.size() != huge_page_size || found.empty() ||
            (which == Which::Untouched && !found.is_untouched()) ||
            (which == Which::Seen && !found.is_seen()))
            continue;

        const Entry whole = take_for_resizing(leaf);
        const Frame& table = *Frame::at(whole.address()).next;
        for (size_t page = 0; page < huge_page_size / large_page_size; page++)
            table.data<EntrySlot>()[page * slots_at(1)].store(whole.large_part(page));
        leaf.slot->store(Entry::table(table.address()));
        huge_count_--;
    }
}

Result<void> PageTable::split(Leaf large)
{
    if (holds_runs(1))
        spread(large, large.slot);
    else
        split(large, *TRY(frames::take_for_kernel()).release());
    return {};
}

void PageTable::split(Leaf large, const Frame& table)
{
    count_tables(+1);
    spread(large, table.data<EntrySlot>());
    large.slot->store(Entry::table(table.address()));
}

// Marking the parts as touched keeps a TLB entry for the whole from outliving any of them.
void PageTable::spread(Leaf large, EntrySlot* parts) const
{
    const Entry whole = take_for_resizing(large).touched();
    for (size_t page = 0; page < pages_per_large_page; page++)
        parts[page].store(whole.part(page));
}

void PageTable::prune(EntrySlot* table, int level, Range range, Range hole, Removed& removed)
{
    const size_t reach = arch::reach_at(level);
    for (UserAddr at = align_down(range.start, reach); at < range.end; at += reach) {
        EntrySlot& slot = table[arch::index_at(level, at)];
        if (!slot.load().is_table()) {
            at += empty_after(&slot, table) * reach;
            continue;
        }
        const Range served = Range::at(at, reach);
        const bool unused = hole.contains(served);
        if (level > 1 && !holds_runs(level - 1))
            prune(direct<EntrySlot>(slot.load().address()), level - 1, unused ? served : range & served, hole,
                  removed);
        if (unused) {
            // The driver marks each table as it walks it, so such a table is freed as a seen page is.
            retire(slot.exchange({}), range & hole, removed);
            removed.mark_stale(Range::at(at, page_size));
        }
    }
}

} // namespace nagi
