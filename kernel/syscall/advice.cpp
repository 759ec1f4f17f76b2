// Calls that act on a range without changing what is mapped. Each mirrored piece is Linux's to answer.
#include <asm/unistd.h>

#include "kernel/mm/far/pager.h"
#include "kernel/mm/layout.h"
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
           (advice >= MADV_FREE && advice <= MADV_DONTNEED_LOCKED);
}

bool refuses_locked_memory(int advice)
{
    return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE || advice == MADV_COLD ||
           advice == MADV_PAGEOUT;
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
    switch (advice) {
    case MADV_DONTNEED:
    case MADV_DONTNEED_LOCKED:
    case MADV_FREE:
        return layout::discard(self, piece.range);
    case MADV_POPULATE_READ:
    case MADV_POPULATE_WRITE:
        if (!(piece.rights.bits & (advice == MADV_POPULATE_READ ? PROT_READ : PROT_WRITE)))
            return Errno::Invalid;
        return populate(self, piece.range);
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
    const auto held = TRY(self.space().layout.lock(self));
    TRY(layout::for_each_piece(self.space(), range, layout::AtHole::GoOn,
                               [&](const Piece& piece) { return advise(self, piece, advice); }));
    return 0;
}

Result<long> sys_msync(Thread& self, UserAddr address, size_t length, uint32_t flags)
{
    if ((flags & ~(MS_ASYNC | MS_INVALIDATE | MS_SYNC)) || ((flags & MS_ASYNC) && (flags & MS_SYNC)))
        return Errno::Invalid;
    const Range range = TRY(layout::page_range(address, length, Errno::NoMemory));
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
    if (range.start >= self.space().pages.unlocked().bounds.end)
        return forward(self);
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
