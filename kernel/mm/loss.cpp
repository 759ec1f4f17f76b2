// Takes pages that have gone bad out of an address space.
#include "kernel/mm/pages.h"

namespace nagi {
namespace {

// `start_of` gives where an entry's memory begins, if it is of the kind that is sought.
template <Address A, class StartOf>
std::optional<UserAddr> search(const PageTable& table, A page, StartOf start_of)
{
    std::optional<UserAddr> found;
    table.for_each(all_addresses, [&](PageTable::Leaf leaf) {
        const std::optional<A> start = start_of(leaf.slot->load());
        if (start && page - *start < leaf.range.size())
            found = leaf.range.start + (page - *start);
    });
    return found;
}

} // namespace

std::optional<UserAddr> Pages::address_of(PhysAddr page, Mirrored mirrored) const
{
    return search(table, page, [&](Entry entry) {
        const bool counts = entry.has_own_frame() || (mirrored == Mirrored::Counts && entry.is_mirror());
        return counts ? std::optional(entry.address()) : std::nullopt;
    });
}

std::optional<UserAddr> Pages::address_of(FarAddr page) const
{
    return search(table, page, [](Entry entry) {
        return entry.is_far() ? std::optional(entry.far_address()) : std::nullopt;
    });
}

bool Pages::isolate(UserAddr address)
{
    table.demote(Range::at(address, 1));
    const Leaf large = table.find(address);
    const Entry entry = large.slot->load();
    if (entry.is_untouched() || !table.split(large)) {
        lose(address);
        return false;
    }
    if (entry.has_own_frame())
        usage.count_in_parts(Frame::at(entry.address()));
    return true;
}

void Pages::lose(UserAddr address)
{
    const Leaf leaf = table.find(address);
    if (drop_untouched(leaf.range) != 0)
        return;
    Removed removed;
    discard(leaf.range, removed);
    leaf.slot->store(Entry::lost(leaf.size()));
    if (!removed.seen.empty())
        withheld.push(removed.seen.pop());
}

} // namespace nagi
