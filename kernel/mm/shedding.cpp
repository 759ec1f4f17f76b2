// A process can have frames where it would have none on Linux: one touch gave it a whole large page, or a
// page was only read, by itself or for a system call. Before anyone is killed, it gives those back.
#include "kernel/mm/pages.h"

namespace nagi {
namespace {

bool is_zero(PhysAddr page)
{
    return std::ranges::all_of(std::span(direct<uint64_t>(page), page_size / sizeof(uint64_t)),
                               [](uint64_t word) { return word == 0; });
}

// One that is written and all zeros was filled with them, and takes memory on Linux too.
bool has_zeros_to_spare(Entry entry, size_t size)
{
    if (size == page_size)
        return entry.seems_unwritten() && is_zero(entry.address());
    size_t zeros = 0;
    for (size_t offset = 0; offset < size; offset += page_size)
        zeros += is_zero(entry.address() + offset);
    return zeros >= pages_per_large_page / 8 && (zeros < pages_per_large_page || entry.seems_unwritten());
}

} // namespace

// No frame may be left for the table, so one of the page's own parts that are all zeros becomes it. The page
// is the process's alone, and not present.
void Pages::split_without_memory(Leaf large)
{
    if (arch::large_pages_are_runs) { // It needs no table.
        std::ignore = split(large);
        return;
    }
    Frame& first = Frame::at(large.slot->load().address());
    const std::span parts(&first, pages_per_large_page);
    const auto spare = std::ranges::find_if(parts, [](const Frame& part) { return is_zero(part.address()); });
    if (spare == parts.end())
        return;
    usage.count_in_parts(first);
    frames::split(first);
    usage.remove(*spare, PageSize::Small);
    spare->owners = Frame::owned_by_kernel;
    table.split(large, *spare);
    spare->data<EntrySlot>()[spare - parts.begin()].store({});
}

size_t Pages::drop_zeros()
{
    size_t freed = 0;
    table.demote(all_addresses);
    for_each_pageable(all_addresses, [&](Leaf whole, const Region& region) {
        const Entry entry = whole.slot->load();
        if (entry.is_seen() || entry.is_shared())
            return;
        show_long_work();

        // Once it is not present, neither a core nor the driver can start to use it.
        if (!has_zeros_to_spare(entry, whole.range.size()) ||
            !whole.slot->replace(entry, entry.with_rights({})))
            return;
        tlb.flush(whole.range);
        if (whole.size() == PageSize::Large)
            split_without_memory(whole);
        Removed removed;
        table.for_each(whole.range, [&](Leaf part) {
            const Entry kept = part.slot->load();
            const bool goes = part.size() == PageSize::Small && is_zero(kept.address());
            part.slot->store(goes ? Entry() : kept.with_rights(region.rights));
            if (goes) {
                usage.remove(Frame::at(kept.address()), PageSize::Small);
                removed.take(kept, part.range);
                freed += page_size;
            }
        });
        settle(removed);
    });
    return freed;
}

size_t Pages::share_copies_with(Pages& relative)
{
    size_t freed = 0;
    for_each_pageable(all_addresses, [&](Leaf leaf, const Region&) {
        const Entry entry = leaf.slot->load();
        if (entry.seems_unwritten() && !entry.is_seen() && !entry.is_shared() && share_copy(leaf, relative))
            freed += leaf.range.size();
    });
    return freed;
}

bool Pages::share_copy(Leaf own, Pages& relative)
{
    std::optional<Leaf> found;
    relative.for_each_pageable(Range::at(own.range.start, page_size),
                               [&](Leaf leaf, const Region&) { found = leaf; });
    if (!found || !found->range.contains(own.range) || found->range.size() > large_page_size)
        return false;
    const Leaf other = *found;
    const Entry mine = own.slot->load(), theirs = other.slot->load();
    const PhysAddr original = theirs.address() + (own.range.start - other.range.start);
    const std::span words(direct<uint64_t>(mine.address()), own.range.size() / sizeof(uint64_t));
    const auto are_equal = [&] {
        return std::mismatch(words.begin(), words.end(), direct<uint64_t>(original)).first == words.end();
    };
    show_long_work();
    if (mine.is_seen() || theirs.is_seen() || !are_equal())
        return false;

    // As shared pages, neither can be written or seen any more. If they differ after all, that does no harm.
    if (!own.slot->replace(mine, mine.shared()))
        return false;
    tlb.flush(own.range);
    if (!theirs.is_shared()) {
        if (!other.slot->replace(theirs, theirs.shared()))
            return false;
        relative.tlb.flush(other.range);
    }
    if (!are_equal())
        return false;

    if (own.size() != other.size())
        shares::split(Frame::at(theirs.address()));
    shares::add(Frame::at(original), own.size());
    const Rights rights = regions.tree().containing(own.range.start)->rights;
    const Entry old = own.slot->exchange({});
    tlb.flush(own.range);
    own.slot->store(Entry::page(original, own.size(), rights).shared().touched());
    Removed removed;
    usage.remove(Frame::at(old.address()), own.size());
    usage.add(Frame::at(original), own.size());
    removed.take(old, own.range);
    settle(removed);
    usage.change_discount(own.range.size());
    return true;
}

} // namespace nagi
