// One touch gives a program a whole large page. Before it is killed for its size, it gives back the rest.
#include "kernel/mm/pages.h"

namespace nagi {
namespace {

bool is_zero(PhysAddr page)
{
    return std::ranges::all_of(std::span(direct<uint64_t>(page), page_size / sizeof(uint64_t)),
                               [](uint64_t word) { return word == 0; });
}

// One that is all zeros was filled with them, and takes memory on Linux too.
bool is_sparse(PhysAddr large)
{
    size_t zeros = 0;
    for (size_t offset = 0; offset < large_page_size; offset += page_size)
        zeros += is_zero(large + offset);
    return zeros >= pages_per_large_page / 8 && zeros < pages_per_large_page;
}

} // namespace

void Pages::drop_zeros()
{
    table.demote(all_addresses);
    for_each_pageable(all_addresses, [&](Leaf large, const Region& region) {
        const Entry entry = large.slot->load();
        if (large.size() == PageSize::Small || entry.is_seen() || entry.is_shared())
            return;
        show_long_work();

        // Once it is not present, neither a core nor the driver can start to use it.
        if (!is_sparse(entry.address()) || !large.slot->replace(entry, entry.with_rights({})))
            return;
        tlb.flush(large.range);
        std::ignore = split(large);
        Removed removed;
        table.for_each(large.range, [&](Leaf part) {
            const Entry kept = part.slot->load();
            const bool goes = part.size() == PageSize::Small && is_zero(kept.address());
            part.slot->store(goes ? Entry() : kept.with_rights(region.rights));
            if (goes) {
                usage.remove(Frame::at(kept.address()));
                removed.take(kept, part.range);
            }
        });
        settle(removed);
    });
}

} // namespace nagi
