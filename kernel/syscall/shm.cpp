// System V shared memory. Linux detaches a segment when its mapping goes.
#include <asm/unistd.h>
#include <sys/shm.h>

#include "kernel/mm/layout.h"
#include "kernel/mm/window.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

// Linux rounds a segment up to its pages, and tells their size only by where it refuses to cut a mapping.
Result<size_t> find_unit(Thread& self, int id, size_t size)
{
    constexpr size_t largest = std::bit_floor(NAGI_HUGETLB_SIZES);
    size = align_up(size, largest);
    const Range room = Range::at(TRY(layout::find_room(self.space(), {size, {}, largest})), size);
    TRY(layout::map_in_proxy(self, room, NAGI_PERFORM, OwnCall(__NR_shmat),
                             {static_cast<uint64_t>(id), raw(room.start), SHM_REMAP | SHM_RDONLY}));
    size_t unit = page_size;
    while (unit < largest &&
           self.perform(__NR_mprotect, {raw(room.start), unit, PROT_NONE}).error() == Errno::Invalid)
        unit = size_t{1} << std::countr_zero(align_down(NAGI_HUGETLB_SIZES, 2 * unit));
    TRY(window::show(self, room, read_write));
    return unit;
}

} // namespace

Result<long> sys_shmat(Thread& self, int id, UserAddr address, uint32_t flags)
{
    AddressSpace& space = self.space();
    if (flags & SHM_RND)
        address = align_down(address);
    if (!is_aligned(address) || (raw(address) == 0 && (flags & SHM_REMAP)))
        return Errno::Invalid;
    const size_t length = TRY(self.ask(NAGI_SEGMENT_SIZE, {static_cast<uint64_t>(id)}));

    const auto held = TRY(space.layout.lock(self));
    const size_t unit = TRY(find_unit(self, id, length)), size = align_up(length, unit);
    const Range range =
        Range::at(raw(address) != 0 ? address : TRY(layout::find_room(space, {size, {}, unit})), size);
    if (range.empty() || (!(flags & SHM_REMAP) && space.pages.lock()->regions.tree().first_in(range)))
        return Errno::Invalid;
    if (!space.pages.unlocked().bounds.contains(range))
        return Errno::NoMemory;
    const Rights rights{PROT_READ | (flags & SHM_RDONLY ? 0U : PROT_WRITE) |
                        (flags & SHM_EXEC ? PROT_EXEC : 0U)};
    const uint32_t kind = NAGI_REGION_MIRROR | NAGI_REGION_SHARED | NAGI_REGION_SYSTEM_V;
    Attributes attributes = space.attributes(rights, kind | space.plan.future_locks);
    attributes.attached_at = range.start;
    attributes.set_unit(unit);
    TRY(layout::check_limits(self, range, attributes));
    TRY(layout::map_in_proxy(self, range, NAGI_PERFORM, OwnCall(__NR_shmat),
                             {static_cast<uint64_t>(id), raw(range.start), flags | SHM_REMAP}));
    TRY(layout::map(self, range, attributes));
    return raw(range.start);
}

Result<long> sys_shmdt(Thread& self, UserAddr address)
{
    const auto held = TRY(self.space().layout.lock(self));
    Result<long> outcome = Errno::Invalid;
    TRY(layout::for_each_mapped_piece(self.space(), {address, arch::user_limit}, [&](const Piece& piece) {
        if (!piece.has(NAGI_REGION_SYSTEM_V) || piece.attached_at != address)
            return Result<void>();
        outcome = 0;
        return layout::unmap(self, piece.range);
    }));
    return outcome;
}

} // namespace nagi
