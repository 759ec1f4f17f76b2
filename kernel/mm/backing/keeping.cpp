#include "kernel/mm/backing/keeping.h"

#include "kernel/mm/layout.h"

namespace nagi {
namespace {

// Beyond this much, a process's files may be reclaimed: locking them all could starve Linux.
constexpr size_t most_kept_in_place = size_t{512} << 20;

} // namespace

bool should_keep_in_place(AddressSpace& space, size_t size)
{
    return space.pages.share()->regions.totals().mirrored + size <= most_kept_in_place;
}

void keep_in_place(MemoryTask& self, Range range)
{
    if (should_keep_in_place(self.space(), 0))
        std::ignore = self.perform(__NR_mlock2, {raw(range.start), range.size(), MLOCK_ONFAULT});
}

void stop_keeping_in_place(MemoryTask& self)
{
    std::ignore = layout::for_each_mapped_piece(self.space(), all_addresses, [&](const Piece& piece) {
        if (!piece.has_frames() && !piece.has(NAGI_REGION_LOCKED))
            std::ignore = self.perform(__NR_munlock, {raw(piece.range.start), piece.range.size()});
        return Result<void>();
    });
}

Result<long> perform_unlocked(MemoryTask& self, const Piece& piece, OwnCall number,
                              const Arguments& arguments)
{
    if (piece.has(NAGI_REGION_LOCKED))
        return self.perform(number, arguments);
    std::ignore = self.perform(__NR_munlock, {raw(piece.range.start), piece.range.size()});
    const auto result = self.perform(number, arguments);
    keep_in_place(self, piece.range);
    return result;
}

} // namespace nagi
