// Keeps instruction caches from showing what a frame held before. Where a machine needs that, a new entry
// does not let its page run. So only the pages that do run cost anything, however they came by their frames.
#include "kernel/mm/pages.h"
#include "kernel/mm/zeros.h"

namespace nagi {

void Pages::make_runnable(Leaf leaf)
{
    const Entry entry = leaf.slot->load();
    if (entry.is_zero())
        arch::publish_code(direct(zeros::page), page_size);
    else
        arch::publish_code(direct(entry.address()), leaf.range.size());
    tlb.forget_code();
    leaf.slot->update([](Entry old) { return old.runnable(); });
}

void Pages::note_patch(UserAddr address, std::span<const std::byte> bytes)
{
    if (table.find(address).slot->load().allows(Access::Execute)) {
        arch::publish_code(bytes.data(), bytes.size());
        tlb.forget_code();
    }
}

// Linux itself writes to memory that the program may write to, and does not know that it is code.
void Pages::note_patches_in_window()
{
    bool found = false;
    regions.for_each_with_frames(all_addresses, [&](const Region& region, Range range) {
        if (!region.rights.writable() || !region.rights.executable())
            return;
        table.for_each(range, [&](Leaf leaf) {
            if (const Entry entry = leaf.slot->load(); entry.is_seen() && entry.allows(Access::Execute)) {
                arch::publish_code(direct(entry.address()), leaf.range.size());
                found = true;
            }
        });
    });
    if (found)
        tlb.forget_code();
}

} // namespace nagi
