// What madvise and mincore do with the LWK's own memory.
#include "kernel/mm/allowance.h"
#include "kernel/mm/backing/kinds.h"
#include "kernel/mm/layout.h"
#include "kernel/mm/watch.h"
#include "kernel/mm/window.h"

namespace nagi {
namespace {

bool discards(int advice)
{
    return advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED || advice == MADV_FREE ||
           advice == MADV_REMOVE || advice == MADV_DONTFORK || advice == MADV_WIPEONFORK;
}

Result<void> collapse_block(AddressSpace& space, Range block, const Policy& threads_policy)
{
    const auto pages = space.pages.lock();
    const Region* const region = pages->regions.tree().containing(block.start);
    bool has_data = false;
    pages->table.for_each(block, [&](Pages::Leaf leaf) { has_data |= leaf.slot->load().has_own_frame(); });
    if (!region || !region->range.contains(block) || pages->needs_small_pages(*region) || !has_data)
        return Errno::Invalid;
    if (!nagi_can_afford(&space.record(), large_page_size))
        return Errno::Busy;
    const auto collapsed = pages->collapse(block, *region, threads_policy);
    return collapsed.error() == Errno::Busy ? Errno::Again : collapsed.error();
}

Result<void> collapse(MemoryTask& self, AddressSpace& space, Range range)
{
    range = {align_up(range.start, large_page_size), align_down(range.end, large_page_size)};
    TRY(window::let_go(self, space, range));
    Result<void> outcome;
    for (; !range.empty(); range.start += large_page_size) {
        std::ignore = allowance::has_room_for(self, large_page_size);
        if (const auto done = collapse_block(space, Range::at(range.start, large_page_size), self.policy);
            !done)
            outcome = done;
        TRY(self.between_steps());
    }
    return outcome;
}

} // namespace

Result<void> AnonymousBacking::advise(MemoryTask& self, const Piece& piece, int advice) const
{
    if (advice == MADV_REMOVE || (piece.has(NAGI_REGION_LOCKED) && advice_refuses_locked_memory(advice)))
        return Errno::Invalid;
    if (piece.has(NAGI_REGION_SEALED) && discards(advice) &&
        !(piece.rights.writable() && arch::key_allows(piece.rights.key(), Access::Write)))
        return Errno::NotPermitted;
    switch (advice) {
    case MADV_COLLAPSE:
        return collapse(self, self.space(), piece.range);
    case MADV_DONTNEED:
    case MADV_DONTNEED_LOCKED:
    case MADV_FREE:
        TRY(layout::discard(self, piece.range));
        if (piece.watcher != 0)
            watch::post(self, watch::bit_of(piece), watch::Event::Discarded, piece.range);
        return {};
    case MADV_POPULATE_READ:
    case MADV_POPULATE_WRITE:
        if (!(piece.rights.bits & (advice == MADV_POPULATE_READ ? PROT_READ : PROT_WRITE)))
            return Errno::Invalid;
        return advice == MADV_POPULATE_READ ? touch_for_reading(self, piece.range)
                                            : populate(self, piece.range);
    default: // The LWK merges no pages, and has nothing to read ahead or to reclaim.
        return {};
    }
}

Result<bool> AnonymousBacking::advise_for_peer(MemoryTask& self, AddressSpace& peer, const Piece& piece,
                                               int advice) const
{
    if (advice == MADV_COLLAPSE)
        TRY(collapse(self, peer, piece.range));
    return false;
}

// Memory that was backed ahead of use counts as absent, as it would be on Linux.
Result<void> AnonymousBacking::report_residence(MemoryTask& self, const Piece& piece,
                                                UserPtr<uint8_t> answers) const
{
    std::array<uint8_t, 256> batch;
    for (Range range = piece.range; !range.empty();) {
        const size_t count = std::min(batch.size(), range.size() / page_size);
        {
            const auto pages = self.space().pages.lock();
            for (size_t page = 0; page < count; page++, range.start += page_size) {
                const Entry entry = pages->table.find(range.start).slot->load();
                batch[page] = !entry.is_untouched() && !entry.is_far_or_lost();
            }
        }
        TRY(answers.write_bytes(batch.data(), count));
        answers = answers + count;
        TRY(self.between_steps());
    }
    return {};
}

} // namespace nagi
