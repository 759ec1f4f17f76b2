// Calls that act on a range without changing what is mapped.
#include <asm/unistd.h>

#include "kernel/mm/layout.h"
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

Result<void> advise(Thread& self, const Piece& piece, int advice)
{
    TRY(piece.backing->advise(self, piece, advice));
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
                         const Arguments& for_linux)
{
    bool is_for_linux_too = false;
    TRY(layout::for_each_piece(peer, range, layout::AtHole::GoOn, [&](const Piece& piece) -> Result<void> {
        if (piece.has(NAGI_REGION_LOCKED) && advice_refuses_locked_memory(advice))
            return Errno::Invalid;
        is_for_linux_too |= TRY(piece.backing->advise_for_peer(self, peer, piece, advice));
        return {};
    }));

    // It refuses what the peer's proxy keeps in place, and may as well ignore such advice.
    if (is_for_linux_too)
        std::ignore = self.perform(__NR_process_madvise, for_linux);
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
        return Arguments{process, raw((vectors + index).address()), length, static_cast<uint64_t>(advice),
                         flags};
    };
    if (count > most_vectors)
        return Errno::Invalid;
    for (uint64_t index = 0; index < count; index++)
        TRY((vectors + index).read());
    TRY(self.perform(__NR_process_madvise, arguments(0, 0)));
    const int pid = TRY(self.ask(NAGI_PID_OF, {process}));
    auto found = pid == self.pid() ? AddressSpace::Held() : find_peer(self, pid);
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
                TRY(self.perform(__NR_msync, {raw(piece.range.start), piece.range.size(), MS_SYNC}));
            return {};
        }));
    return 0;
}

Result<long> sys_mincore(Thread& self, UserAddr address, size_t length, UserPtr<uint8_t> answers)
{
    const Range range = TRY(layout::page_range(address, length, Errno::NoMemory));
    TRY(layout::adopt(self, range));
    TRY(layout::for_each_piece(self.space(), range, layout::AtHole::Stop,
                               [&](const Piece& piece) -> Result<void> {
                                   return piece.backing->report_residence(
                                       self, piece, answers + (piece.range.start - range.start) / page_size);
                               }));
    return 0;
}

} // namespace nagi
