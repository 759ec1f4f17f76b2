#include "kernel/mm/layout.h"
#include "kernel/mm/watch.h"
#include "kernel/mm/window.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

Result<void> grow_in_place(Thread& self, const Piece& old, Range added)
{
    TRY(self.space().pages.lock()->prepare(added));
    TRY(old.backing->prepare_growth(self, old, added));
    TRY(layout::map(self, added, old));
    old.backing->back_ahead(self, added, old);
    return {};
}

Result<void> move(Thread& self, const Piece& old, Range target, bool keep_old)
{
    Attributes attributes = old;
    attributes.flags &= ~(NAGI_REGION_HEAP | NAGI_REGION_STACK);
    if (!old.has(NAGI_REGION_WATCH_FOLLOWS))
        attributes.end_watch();
    if (old.has(NAGI_REGION_SYSTEM_V))
        attributes.attached_at += target.start - old.range.start;
    TRY(old.backing->move(self, old, target, attributes, keep_old));
    if (attributes.watcher != 0)
        watch::post(self, watch::bit_of(old), watch::Event::Moved, old.range, target.start);
    if (keep_old)
        return layout::change_flags(self.space(), old, NAGI_REGION_LOCKED | NAGI_REGION_LOCK_ON_FAULT, 0);
    TRY(layout::unmap(self, old.range));
    if (target.size() > old.range.size())
        attributes.backing->back_ahead(self, {target.start + old.range.size(), target.end}, attributes);
    return {};
}

// The range must lie in one region. An empty one asks for a second view of shared memory.
Result<Piece> source(Thread& self, Range range, size_t growth)
{
    const auto pages = self.space().pages.lock();
    const Region* const region = pages->regions.tree().containing(range.start);
    if (!region || range.end < range.start || !region->range.contains(range))
        return Errno::Fault;
    if (range.empty() && !region->has(NAGI_REGION_SHARED))
        return Errno::Invalid;
    if (growth > 0 && region->has(NAGI_REGION_LOCKED) &&
        pages->regions.totals().locked + growth > self.limits().locked)
        return Errno::Again;
    if (growth > 0 && (growth > pages->bounds.size() || !pages->may_grow(growth, *region, self.limits())))
        return Errno::NoMemory;
    return Piece{region->attributes(), range};
}

Result<UserAddr> remap_to(Thread& self, Range old, Range target, uint64_t flags)
{
    AddressSpace& space = self.space();
    const Range bounds = space.pages.unlocked().bounds;
    const bool keep_old = (flags & MREMAP_DONTUNMAP) != 0;
    if (!is_aligned(target.start) || target.empty() || target.end > arch::user_limit ||
        !(old & target).empty())
        return Errno::Invalid;
    if (flags & MREMAP_FIXED) {
        if (!bounds.contains(target))
            return target.start < bounds.start ? Errno::NotPermitted : Errno::NoMemory;
        TRY(layout::unmap(self, target));
    }
    if (old.size() > target.size()) {
        TRY(layout::unmap(self, {old.start + target.size(), old.end}));
        old.end = old.start + target.size();
    }
    const Piece piece = TRY(source(self, old, target.size() - (keep_old ? 0 : old.size())));
    if (!(flags & MREMAP_FIXED))
        target = Range::at(TRY(layout::find_room(space, {target.size(), target.start})), target.size());
    TRY(move(self, piece, target, keep_old));
    return target.start;
}

Result<UserAddr> resize(Thread& self, Range old, size_t size, bool may_move)
{
    AddressSpace& space = self.space();
    if (size <= old.size()) {
        TRY(layout::unmap(self, {old.start + size, old.end}));
        return old.start;
    }
    const Piece piece = TRY(source(self, old, size - old.size()));
    const Range added{old.end, old.start + size};
    if (added.end <= space.pages.unlocked().bounds.end &&
        !space.pages.lock()->regions.tree().first_in(added)) {
        TRY(grow_in_place(self, piece, added));
        return old.start;
    }
    if (!may_move)
        return Errno::NoMemory;
    const UserAddr start =
        TRY(layout::find_room(space, {.size = size, .phase = raw(old.start) % large_page_size}));
    TRY(move(self, piece, Range::at(start, size), false));
    return start;
}

} // namespace

Result<long> sys_mremap(Thread& self, UserAddr old_start, size_t old_length, size_t new_length,
                        uint64_t flags, UserAddr new_start)
{
    old_start = arch::untagged(old_start);
    const bool has_target = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0;
    if ((flags & ~uint64_t{MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP}) || !is_aligned(old_start) ||
        align_up(new_length) == 0 || (has_target && !(flags & MREMAP_MAYMOVE)) ||
        ((flags & MREMAP_DONTUNMAP) && old_length != new_length))
        return Errno::Invalid;
    TRY(layout::adopt(self, Range::at(old_start, 1)));
    const auto held = TRY(self.space().layout.lock(self));
    const auto first = self.space().pages.lock()->regions.first_piece(Range::at(old_start, 1));
    if (!first)
        return Errno::Fault;
    if (first->has(NAGI_REGION_SEALED))
        return Errno::NotPermitted;
    const size_t unit = first->unit(), size = align_up(new_length, unit);
    const Range old = Range::at(old_start, align_up(old_length, unit));
    if (unit > page_size && (size == 0 || size > old.size() || !is_aligned(old_start, unit) ||
                             (has_target && !is_aligned(new_start, unit))))
        return Errno::Invalid;
    if (!arch::is_user_range(old.start, old.size()))
        return Errno::Invalid;
    TRY(window::make_whole(self));
    return raw(TRY(has_target ? remap_to(self, old, Range::at(new_start, size), flags)
                              : resize(self, old, size, flags & MREMAP_MAYMOVE)));
}

} // namespace nagi
