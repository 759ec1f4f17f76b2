// Calls that act on a range without changing what is mapped. Each mirrored piece is Linux's to answer.
#include <asm/unistd.h>

#include "kernel/mm/allowance.h"
#include "kernel/mm/far/pager.h"
#include "kernel/mm/layout.h"
#include "kernel/mm/watch.h"
#include "kernel/mm/window.h"
#include "kernel/process/peers.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

struct FlagAdvice {
    int sets, clears;
    uint32_t flag;
};
constexpr std::array<FlagAdvice, 5> flag_advice{{
    {MADV_DONTFORK, MADV_DOFORK, NAGI_REGION_DONT_FORK},
    {MADV_WIPEONFORK, MADV_KEEPONFORK, NAGI_REGION_WIPE_ON_FORK},
    {MADV_DONTDUMP, MADV_DODUMP, NAGI_REGION_DONT_DUMP},
    {MADV_NOHUGEPAGE, MADV_HUGEPAGE, NAGI_REGION_SMALL_PAGES},
    {MADV_HUGEPAGE, MADV_NOHUGEPAGE, NAGI_REGION_LARGE_PAGES},
}};

bool is_known(int advice)
{
    return (advice >= MADV_NORMAL && advice <= MADV_DONTNEED) ||
           (advice >= MADV_FREE && advice <= MADV_COLLAPSE);
}

bool refuses_locked_memory(int advice)
{
    return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE || advice == MADV_COLD ||
           advice == MADV_PAGEOUT;
}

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

Result<void> collapse(Thread& self, AddressSpace& space, Range range)
{
    range = {align_up(range.start, large_page_size), align_down(range.end, large_page_size)};
    TRY(window::let_go(self, space, range));
    Result<void> outcome;
    for (; !range.empty(); range.start += large_page_size) {
        std::ignore = allowance::has_room_for(self, large_page_size);
        if (const auto done = collapse_block(space, Range::at(range.start, large_page_size), self.policy);
            !done)
            outcome = done;
        TRY(self.pause_for_breath());
    }
    return outcome;
}

// The LWK merges no pages, and without far memory it has nothing to read ahead or to reclaim.
Result<void> steer_paging(Thread& self, Range range, int advice)
{
    if (advice == MADV_COLD)
        pager::mark_cold(self.space(), range);
    if (advice == MADV_PAGEOUT)
        return pager::push_out(self, range);
    return advice == MADV_WILLNEED ? pager::bring_near(self, range) : Result<void>();
}

Result<void> advise_own_memory(Thread& self, const Piece& piece, int advice)
{
    if (advice == MADV_REMOVE || (piece.has(NAGI_REGION_LOCKED) && refuses_locked_memory(advice)))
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
    default:
        return self.space().has_far_memory() ? steer_paging(self, piece.range, advice) : Result<void>();
    }
}

Result<void> advise(Thread& self, const Piece& piece, int advice)
{
    const offload::Arguments arguments{raw(piece.range.start), piece.range.size(),
                                       static_cast<uint64_t>(advice)};
    if (!piece.is_mirror())
        TRY(advise_own_memory(self, piece, advice));
    else if (refuses_locked_memory(advice))
        TRY(layout::perform_unlocked(self, piece, __NR_madvise, arguments));
    else
        TRY(offload::perform(self, __NR_madvise, arguments));
    uint32_t to_clear = 0, to_set = 0;
    for (const FlagAdvice& known : flag_advice) {
        to_clear |= advice == known.clears ? known.flag : 0;
        to_set |= advice == known.sets ? known.flag : 0;
    }
    TRY(layout::change_flags(self.space(), piece, to_clear, to_set));
    if (advice == MADV_NOHUGEPAGE)
        self.space().pages.lock()->drop_untouched(piece.range);
    return {};
}

// Linux allows only advice that changes no contents.
Result<void> advise_peer(Thread& self, AddressSpace& peer, Range range, int advice,
                         const offload::Arguments& for_linux)
{
    bool has_mirror = false;
    TRY(layout::for_each_piece(peer, range, layout::AtHole::GoOn, [&](const Piece& piece) -> Result<void> {
        has_mirror |= piece.is_mirror();
        if (piece.has(NAGI_REGION_LOCKED) && refuses_locked_memory(advice))
            return Errno::Invalid;
        if (!piece.is_mirror() && peer.has_far_memory() && refuses_locked_memory(advice))
            pager::mark_cold(peer, piece.range);
        return !piece.is_mirror() && advice == MADV_COLLAPSE ? collapse(self, peer, piece.range)
                                                             : Result<void>();
    }));

    // It refuses what the peer's proxy keeps in place, and may as well ignore such advice.
    if (has_mirror)
        std::ignore = offload::perform(self, __NR_process_madvise, for_linux);
    return {};
}

// Memory that was backed ahead of use counts as absent, as it would be on Linux.
Result<void> report_residence(Thread& self, Range range, UserPtr<uint8_t> answers)
{
    std::array<uint8_t, 256> batch;
    while (!range.empty()) {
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
        TRY(self.pause_for_breath());
    }
    return {};
}

} // namespace

Result<long> sys_madvise(Thread& self, UserAddr address, size_t length, int advice)
{
    if (!is_known(advice))
        return Errno::Invalid;
    const Range range = TRY(layout::page_range(address, length, Errno::Invalid));
    TRY(layout::adopt(self, range));
    const auto held = TRY(self.space().layout.lock(self));
    const bool populates = advice == MADV_POPULATE_READ || advice == MADV_POPULATE_WRITE;
    TRY(layout::for_each_piece(self.space(), range, populates ? layout::AtHole::Stop : layout::AtHole::GoOn,
                               [&](const Piece& piece) { return advise(self, piece, advice); }));
    return 0;
}

Result<long> sys_process_madvise(Thread& self, uint64_t process, UserPtr<const IoVector> vectors,
                                 uint64_t count, int advice, uint64_t flags)
{
    constexpr uint64_t most_vectors = 1024;
    const auto arguments = [&](uint64_t index, uint64_t length) {
        return offload::Arguments{process, raw((vectors + index).address()), length,
                                  static_cast<uint64_t>(advice), flags};
    };
    if (count > most_vectors)
        return Errno::Invalid;
    for (uint64_t index = 0; index < count; index++)
        TRY((vectors + index).read());
    TRY(offload::perform(self, __NR_process_madvise, arguments(0, 0)));
    const int pid = TRY(offload::ask(self, NAGI_PID_OF, {process}));
    auto found = pid == self.mailbox.pid ? AddressSpace::Held() : find_peer(self, pid);
    if (!found)
        return forward(self);
    const AddressSpace::Held peer = found.take();

    long total = 0;
    for (uint64_t index = 0; index < count; index++) {
        const IoVector vector = TRY((vectors + index).read());
        const auto advise_one = [&]() -> Result<void> {
            if (!peer)
                return sys_madvise(self, vector.start, vector.size, advice).error();
            const Range range = TRY(layout::page_range(vector.start, vector.size, Errno::Invalid));
            return advise_peer(self, *peer, range, advice, arguments(index, 1));
        };
        if (const auto done = advise_one(); !done)
            return total > 0 ? Result<long>(total) : done.error();
        total += static_cast<long>(vector.size);
    }
    return total;
}

Result<long> sys_msync(Thread& self, UserAddr address, size_t length, uint32_t flags)
{
    if ((flags & ~(MS_ASYNC | MS_INVALIDATE | MS_SYNC)) || ((flags & MS_ASYNC) && (flags & MS_SYNC)))
        return Errno::Invalid;
    const Range range = TRY(layout::page_range(address, align_up(length), Errno::NoMemory));
    TRY(layout::adopt(self, range));
    TRY(layout::for_each_piece(
        self.space(), range, layout::AtHole::GoOn, [&](const Piece& piece) -> Result<void> {
            // All that Linux does for MS_INVALIDATE is to refuse locked memory.
            if ((flags & MS_INVALIDATE) && piece.has(NAGI_REGION_LOCKED))
                return Errno::Busy;
            if ((flags & MS_SYNC) && piece.has(NAGI_REGION_SHARED))
                TRY(offload::perform(self, __NR_msync,
                                     {raw(piece.range.start), piece.range.size(), MS_SYNC}));
            return {};
        }));
    return 0;
}

Result<long> sys_mincore(Thread& self, UserAddr address, size_t length, UserPtr<uint8_t> answers)
{
    const Range range = TRY(layout::page_range(address, length, Errno::NoMemory));
    TRY(layout::adopt(self, range));
    TRY(layout::for_each_piece(
        self.space(), range, layout::AtHole::Stop, [&](const Piece& piece) -> Result<void> {
            const UserPtr<uint8_t> part = answers + (piece.range.start - address) / page_size;
            if (!piece.is_mirror())
                return report_residence(self, piece.range, part);
            return offload::perform(self, __NR_mincore,
                                    {raw(piece.range.start), piece.range.size(), raw(part.address())})
                .error();
        }));
    return 0;
}

} // namespace nagi
