// Pages of 1 GiB. They come only when a range is backed all at once, since a fault would take too long.
#include "kernel/mm/pages.h"

namespace nagi {

std::optional<unsigned> Pages::node_for_huge_page(Range huge, const Policy& threads_policy) const
{
    // Some CPUs stop if code is fetched from a page while its size changes.
    const Region* const region = regions.with_frames_at(huge.start);
    if (!arch::features.gigabyte_pages || !region || region->backing->is_paged ||
        !region->range.contains(huge) || needs_small_pages(*region) || region->rights != read_write)
        return std::nullopt;
    const Policy& policy = policy_for(*region, threads_policy);
    const Leaf leaf = table.find(huge.start);
    if (policy.interleaves() || !leaf.range.contains(huge) || !leaf.slot->load().empty())
        return std::nullopt;
    return place(policy, huge.start, PageSize::Large).node;
}

Result<void> Pages::map_huge(Range huge, Frame& first, Need need)
{
    const Entry entry = Entry::huge(first.address(), read_write);
    TRY(table.map_huge(huge.start, first, need == Need::Firm ? entry.written() : entry));
    for (size_t offset = 0; offset < huge_page_size; offset += large_page_size)
        usage.add(first, PageSize::Large);
    usage.publish();
    MemoryCore::current().counters().huge_pages++;
    return {};
}

} // namespace nagi
