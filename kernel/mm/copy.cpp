// Gives pages new frames: to end their sharing, to move them, or to join them.
#include "kernel/mm/pages.h"

namespace nagi {
namespace {

// A process that has written so many small pages of a block is likely to write the rest. They are counted
// only at every so many pages.
constexpr size_t enough_to_join = pages_per_large_page / 8, count_every = enough_to_join / 4;

// A block's small pages, while they are out of reach of the hardware and the driver.
class TakenPages {
public:
    explicit TakenPages(std::span<EntrySlot> slots) : slots_(slots)
    {
        std::ranges::transform(slots, taken_.begin(), [](EntrySlot& slot) { return slot.exchange({}); });
    }

    std::optional<Entry> table() const
    {
        return arch::large_pages_are_runs ? std::nullopt : std::optional(taken_[0]);
    }

    Entry operator[](size_t page) const
    {
        return table() ? direct<EntrySlot>(table()->address())[page].load() : taken_[page];
    }

    // Unless the driver has marked a table by now, it cannot reach the entries in it.
    bool must_stay() const
    {
        bool found = table() && table()->is_seen();
        for (size_t page = 0; page < pages_per_large_page && !found; page++)
            found = (*this)[page].is_seen() || (*this)[page].is_far_or_lost();
        return found;
    }

    void put_back() const
    {
        for (size_t index = 0; index < slots_.size(); index++)
            slots_[index].store(taken_[index]);
    }

private:
    std::span<EntrySlot> slots_;
    std::array<Entry, arch::large_pages_are_runs ? pages_per_large_page : 1> taken_;
};

} // namespace

Result<void> Pages::copy_on_write(UserAddr address, const Region& region, const Policy& threads_policy)
{
    TRY(unshare(Range::around(address, page_size), region, threads_policy));
    const Range block = Range::around(address, large_page_size);
    if (raw(address) / page_size % count_every != 0 || table.find(address).size() == PageSize::Large ||
        !deserves_large_page(block, region))
        return {};
    size_t own = 0, all = 0;
    table.for_each(block, [&](Leaf leaf) {
        all += leaf.slot->load().has_own_frame();
        own += !leaf.slot->load().is_shared();
    });
    if (own >= enough_to_join && all == pages_per_large_page)
        std::ignore = collapse(block, region, threads_policy);
    return {};
}

Result<void> Pages::unshare(Range range, const Region& region, const Policy& threads_policy)
{
    const Policy& policy = policy_for(region, threads_policy);
    while (!range.empty()) {
        const Leaf leaf = table.find(range.start);
        const Entry entry = leaf.slot->load();
        if (!entry.is_shared())
            range.start = leaf.range.end;
        else if (entry.is_zero())
            TRY(replace_zeros(leaf, range.start, region, policy));
        else if (shares::take_over(Frame::at(entry.address()), leaf.size()))
            leaf.slot->update([&](Entry old) { return old.owned(region.rights); });
        else if (range.contains(leaf.range) || region.has(NAGI_REGION_HUGETLB))
            TRY(relocate(leaf, region.rights, place(policy, leaf.range.start, leaf.size())));
        else
            TRY(split(leaf));
    }
    return {};
}

Result<void> Pages::relocate(Leaf leaf, Rights rights, Placement placement)
{
    // No core may go on using the old frame once another can use the new one.
    const Entry old = leaf.slot->exchange({});
    tlb.flush(leaf.range);
    const Frame& source = Frame::at(old.address());
    if (old.is_guarded())
        rights = rights.without_write();
    if (const auto copied = old.is_seen() ? Errno::Busy : map_copy(leaf.range, source, rights, placement);
        !copied) {
        leaf.slot->store(old);
        return copied;
    }
    if (old.is_guarded())
        table.for_each(leaf.range,
                       [](Leaf copy) { copy.slot->update([](Entry entry) { return entry.guarded(); }); });
    Removed removed;
    usage.remove(source, leaf.size());
    removed.take(old, leaf.range);
    settle(removed);
    return {};
}

Result<void> Pages::collapse(Range block, const Region& region, const Policy& threads_policy)
{
    if (table.find(block.start).size() != PageSize::Small)
        return {};
    frames::Owned whole = TRY(frames::take(
        PageSize::Large, place(policy_for(region, threads_policy), block.start, PageSize::Large)));

    const std::span slots = table.find_block(block.start).slots;
    const TakenPages parts(slots);
    if (parts.must_stay()) {
        parts.put_back();
        return Errno::Busy;
    }
    tlb.flush(block, Tlb::Freeing::Tables);
    Removed removed;
    for (size_t page = 0; page < pages_per_large_page; page++) {
        const Entry entry = parts[page];
        std::byte* const target = whole->data() + page * page_size;
        if (entry.has_own_frame()) {
            arch::copy_pages(target, direct(entry.address()), page_size);
            usage.remove(Frame::at(entry.address()), PageSize::Small);
            removed.take(entry, Range::at(block.start + page * page_size, page_size));
        } else {
            arch::zero_pages(target, page_size);
        }
    }
    if (const auto old = parts.table())
        table.retire(*old, block, removed);
    slots[0].store(Entry::page(whole->address(), PageSize::Large, region.rights).written());
    usage.add(*whole.release(), PageSize::Large);
    settle(removed);
    return {};
}

// The page's slot is empty.
Result<void> Pages::map_copy(Range page, const Frame& source, Rights rights, Placement placement)
{
    const PageSize size = size_of(page);
    EntrySlot& slot = *TRY(table.prepare(page.start, size));
    auto taken = frames::take(size, placement);
    if (!taken)
        return size == PageSize::Large ? copy_in_pieces(page, source, rights, placement) : taken.error();
    const Frame& copy = *taken.take().release();
    arch::copy_pages(copy.data(), source.data(), page.size());
    slot.store(Entry::page(copy.address(), size, rights).touched());
    usage.add(copy, size);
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
        usage.add(piece, PageSize::Small);
    }
    return {};
}

} // namespace nagi
