#include "kernel/mm/layout.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

constexpr uint32_t lock_flags = NAGI_REGION_LOCKED | NAGI_REGION_LOCK_ON_FAULT;

Result<void> apply(Thread& self, const Piece& piece, uint32_t flags)
{
    TRY(layout::change_flags(self.space(), piece, lock_flags, flags));
    return piece.backing->lock(self, piece, flags);
}

Result<long> change_range(Thread& self, UserAddr address, size_t length, uint32_t flags)
{
    AddressSpace& space = self.space();
    const Range range =
        Range::at(align_down(arch::untagged(address)), align_up(length + raw(address) % page_size));
    TRY(layout::adopt(self, range));
    const auto held = TRY(space.layout.lock(self));
    if (flags != 0) {
        const auto pages = space.pages.lock();
        if (self.limits().locked == 0)
            return Errno::NotPermitted;
        const size_t elsewhere =
            pages->regions.totals().locked - pages->regions.bytes_in(range, NAGI_REGION_LOCKED);
        if (range.size() > self.limits().locked || elsewhere + range.size() > self.limits().locked)
            return Errno::NoMemory;
    }
    if (range.end < range.start)
        return Errno::Invalid;

    // Linux marks the whole range, even if it then cannot back a part.
    Result<void> outcome;
    TRY(layout::for_each_piece(space, range, layout::AtHole::Stop, [&](const Piece& piece) {
        const auto applied = apply(self, piece, flags);
        if (outcome)
            outcome = flags == NAGI_REGION_LOCKED && piece.rights.none() ? Errno::NoMemory : applied.error();
        return Result<void>();
    }));
    TRY(outcome);
    return 0;
}

// As on Linux, a region that cannot be backed does not fail the call.
void change_all(Thread& self, uint32_t flags)
{
    std::ignore = layout::for_each_mapped_piece(self.space(), all_addresses, [&](const Piece& piece) {
        std::ignore = apply(self, piece, flags);
        return Result<void>();
    });
}

} // namespace

Result<long> sys_mlock(Thread& self, UserAddr address, size_t length)
{
    return sys_mlock2(self, address, length, 0);
}
Result<long> sys_munlock(Thread& self, UserAddr address, size_t length)
{
    return change_range(self, address, length, 0);
}

Result<long> sys_mlock2(Thread& self, UserAddr address, size_t length, uint32_t flags)
{
    if (flags & ~MLOCK_ONFAULT)
        return Errno::Invalid;
    return change_range(self, address, length,
                        flags & MLOCK_ONFAULT ? lock_flags : uint32_t{NAGI_REGION_LOCKED});
}

Result<long> sys_mlockall(Thread& self, uint32_t flags)
{
    if ((flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)) || !(flags & (MCL_CURRENT | MCL_FUTURE)))
        return Errno::Invalid;
    AddressSpace& space = self.space();
    const auto held = TRY(space.layout.lock(self));
    const size_t limit = self.limits().locked;
    if (limit == 0)
        return Errno::NotPermitted;
    if ((flags & MCL_CURRENT) && space.pages.lock()->regions.totals().mapped > limit)
        return Errno::NoMemory;
    const uint32_t region_flags = flags & MCL_ONFAULT ? lock_flags : uint32_t{NAGI_REGION_LOCKED};
    space.plan.future_locks = flags & MCL_FUTURE ? region_flags : 0;
    if (flags & MCL_CURRENT)
        change_all(self, region_flags);
    return 0;
}

Result<long> sys_munlockall(Thread& self)
{
    const auto held = TRY(self.space().layout.lock(self));
    self.space().plan.future_locks = 0;
    change_all(self, 0);
    return 0;
}

} // namespace nagi
