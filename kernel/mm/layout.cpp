#include "kernel/mm/layout.h"

#include <asm/unistd.h>

#include "kernel/hal/user.h"
#include "kernel/mm/watch.h"
#include "kernel/mm/window.h"

namespace nagi::layout {
namespace {

constexpr Range low_addresses{UserAddr{1 << 30}, UserAddr{size_t{2} << 30}};

bool lies_under_stack(const RangeTree<Region>& tree, UserAddr end)
{
    const Region* const above = tree.first_ending_above(end);
    return above && above->is_stack() && above->range.start - end < Pages::stack_guard_gap;
}

std::optional<UserAddr> highest_fit(const RangeTree<Region>& tree, Range bounds, size_t size,
                                    size_t alignment, size_t phase)
{
    while (const auto top = tree.highest_gap(bounds, size + (alignment - page_size))) {
        if (!lies_under_stack(tree, *top))
            return align_down(*top - size - phase, alignment) + phase;
        const UserAddr stack = tree.first_ending_above(*top)->range.start;
        bounds.end = stack - std::min(raw(stack), Pages::stack_guard_gap);
    }
    return std::nullopt;
}

Result<void> put_window(MemoryTask& self, Range range, const Attributes* fresh)
{
    if (range.start >= self.space().pages.unlocked().bounds.end)
        return self.perform(__NR_munmap, {raw(range.start), range.size()}).error();
    return window::show(self, range, fresh ? fresh->window_rights() : read_write);
}

// Takes out what is there, and puts the new region in if there is one. Linux may refuse to give up a part
// of its own mapping, so it is asked before anything changes here.
Result<void> replace(MemoryTask& self, Range range, const Attributes* fresh, bool linux_has_agreed = false)
{
    Removed removed;
    uint64_t watchers = 0;
    const bool linux_is_done = linux_has_agreed || (fresh && !fresh->has_frames());
    bool window_differs = fresh && !fresh->under_plain_window(), must_ask_first = false;
    if (window::is_sparse(self.space()) && fresh && fresh->has_frames() && !linux_has_agreed) [[unlikely]]
        window_differs |= TRY(window::admit(self, range, *fresh));
    {
        const auto pages = self.space().pages.lock();
        if (!pages->regions.tree().first_in(range)) {
            TRY(fresh ? pages->regions.reserve() : Result<void>());
        } else {
            TRY(fresh ? pages->prepare(range) : pages->prepare_to_unmap(range));
            uint32_t old_flags = 0;
            bool proxy_has_part = false;
            pages->regions.for_each(range, [&](const Region& old, Range) {
                old_flags |= old.flags;
                proxy_has_part |= !old.has_frames();
                window_differs |= !old.under_plain_window();
            });
            if (old_flags & (NAGI_REGION_SEALED | NAGI_REGION_WATCHED)) [[unlikely]] {
                if (old_flags & NAGI_REGION_SEALED)
                    return Errno::NotPermitted;
                watchers = pages->watchers_of(range);
            }
            must_ask_first = proxy_has_part && !linux_is_done;
            if (must_ask_first)
                pages->replacements++;
            else
                pages->unmap(range, removed);
        }
        if (fresh && !must_ask_first)
            pages->regions.add(range, *fresh);
    }
    if (must_ask_first) [[unlikely]] {
        const auto asked = put_window(self, range, fresh);
        const auto outcome = asked ? replace(self, range, fresh, true) : asked;
        self.space().pages.lock()->replacements++;
        return outcome;
    }
    TRY(window::withdraw(self, removed));
    if (watchers != 0) [[unlikely]]
        watch::post(self, watchers, watch::Event::Unmapped, range);
    return window_differs && !linux_is_done ? put_window(self, range, fresh) : Result<void>();
}

} // namespace

Result<Range> page_range(UserAddr start, size_t length, Errno if_wrapped)
{
    if (!is_aligned(start))
        return Errno::Invalid;
    const Range range = Range::at(arch::untagged(start), align_up(length));
    if (length != 0 && range.empty())
        return if_wrapped;
    return range;
}

Result<UserAddr> find_room(AddressSpace& space, const Wish& wish)
{
    const auto pages = space.pages.share();
    const RangeTree<Region>& tree = pages->regions.tree();
    const Range all = wish.low ? Range{pages->bounds.start, low_addresses.end} : pages->bounds;
    if (wish.size > all.size())
        return Errno::NoMemory;
    if (raw(wish.hint) != 0) {
        const Range hinted =
            Range::at(align_up(std::max(align_down(wish.hint), all.start), wish.alignment), wish.size);
        if (!hinted.empty() && all.contains(hinted) && !tree.first_in(hinted) &&
            !lies_under_stack(tree, hinted.end))
            return hinted.start;
    }
    const Range usual = wish.low ? low_addresses : Range{all.start, space.plan.mapping_top};
    const size_t largest_page = wish.size >= huge_page_size    ? huge_page_size
                                : wish.size >= large_page_size ? large_page_size
                                                               : page_size;
    const size_t generous = std::max(wish.alignment, largest_page);
    if (const auto start = highest_fit(tree, usual, wish.size, generous, wish.phase % generous))
        return *start;
    if (const auto start = highest_fit(tree, all, wish.size, wish.alignment, 0))
        return *start;
    return Errno::NoMemory;
}

Result<void> check_limits(MemoryTask& self, Range range, const Attributes& attributes)
{
    const auto pages = self.space().pages.share();
    if (attributes.has(NAGI_REGION_LOCKED) &&
        pages->regions.totals().locked + range.size() > self.limits().locked)
        return Errno::Again;
    const bool fits =
        pages->may_grow(range.size(), attributes, self.limits()) ||
        pages->may_grow(range.size() - pages->regions.bytes_in(range), attributes, self.limits());
    return fits ? Errno::None : Errno::NoMemory;
}

Result<void> map(MemoryTask& self, Range range, const Attributes& attributes)
{
    const auto outcome = replace(self, range, &attributes);
    if (!outcome && self.space().pages.lock()->regions.covers(range))
        std::ignore = replace(self, range, nullptr);
    return outcome;
}

Result<void> unmap(MemoryTask& self, Range range)
{
    const Range bounds = self.space().pages.unlocked().bounds;
    if (const Range inside = range & bounds; !inside.empty())
        TRY(replace(self, inside, nullptr));

    // Above the window, only what the program mapped is the program's to unmap.
    for (range.start = std::max(range.start, bounds.end); !range.empty();) {
        const auto piece = self.space().pages.lock()->regions.first_piece(range);
        if (!piece)
            break;
        TRY(replace(self, piece->range, nullptr));
    }
    return {};
}

Result<void> protect(MemoryTask& self, const Piece& piece, Rights rights)
{
    Attributes changed = piece;
    changed.rights = rights;
    if (piece.has(NAGI_REGION_SEALED))
        return Errno::NotPermitted;
    if (changed == piece)
        return {};
    {
        const auto pages = self.space().pages.lock();
        if (changed.is_data() && !piece.is_data() &&
            pages->regions.totals().data + piece.range.size() > self.limits().data)
            return Errno::NoMemory;
        TRY(pages->prepare(piece.range));
    }
    TRY(piece.backing->prepare_rights(self, piece, changed));

    Removed removed;
    {
        const auto pages = self.space().pages.lock();
        TRY(pages->prepare(piece.range)); // A fault may have put a large page across an end meanwhile.
        pages->protect(piece.range, changed, removed);
    }
    TRY(window::withdraw(self, removed));
    if (piece.has(NAGI_REGION_LOCKED) && rights.writable() && !piece.rights.writable())
        changed.backing->back_ahead(self, piece.range, changed);
    return {};
}

Result<void> change(AddressSpace& space, const Piece& piece, const Attributes& changed)
{
    if (changed == piece)
        return {};
    const auto pages = space.pages.lock();
    TRY(pages->prepare(piece.range));
    pages->regions.change(piece.range, changed);
    return {};
}

Result<void> change_flags(AddressSpace& space, const Piece& piece, uint32_t to_clear, uint32_t to_set)
{
    Attributes changed = piece;
    changed.flags = (piece.flags & ~to_clear) | to_set;
    return change(space, piece, changed);
}

Result<void> change_policy(AddressSpace& space, const Piece& piece, const Policy& policy)
{
    Attributes changed = piece;
    changed.policy = policy;
    return change(space, piece, changed);
}

Result<void> discard(MemoryTask& self, Range range)
{
    Removed removed;
    {
        const auto pages = self.space().pages.lock();
        TRY(pages->cut(range));
        pages->discard(range, removed);
    }
    return window::withdraw(self, removed);
}

Result<void> check_unsealed(AddressSpace& space, Range range)
{
    return space.pages.share()->regions.bytes_in(range, NAGI_REGION_SEALED) != 0 ? Errno::NotPermitted
                                                                                 : Errno::None;
}

Result<void> adopt_above_window(MemoryTask& self, Range range)
{
    AddressSpace& space = self.space();
    const auto held = TRY(space.layout.lock(self));
    range = range & Range{space.pages.unlocked().bounds.end, arch::user_limit};
    const auto is_known = [&] { return range.empty() || space.pages.share()->regions.covers(range); };
    while (!is_known()) {
        const auto found = TRY(self.find_mapping(range));
        if (!found)
            break;
        const Range whole{UserAddr{found->start}, UserAddr{found->end}};
        const auto pages = space.pages.lock();
        TRY(pages->regions.reserve());
        if (!pages->regions.tree().first_in(whole))
            pages->regions.add(whole, space.attributes({found->rights}, found->flags));
        range.start = whole.end;
    }
    return {};
}

Result<long> map_in_proxy(MemoryTask& self, Range range, nagi_operation operation, unsigned number,
                          const Arguments& arguments)
{
    TRY(check_unsealed(self.space(), range));
    TRY(self.space().pages.lock()->prepare(range));
    if (window::is_sparse(self.space())) {
        // After a failure, a hole that was there before must not pass for one that the call has left.
        const size_t occupied = self.space().pages.share()->regions.bytes_in(range);
        if (operation != NAGI_MAP || (occupied != 0 && occupied != range.size()))
            TRY(window::make_whole(self));
    }
    const auto mapped = self.ask(operation, arguments, number);
    if (!mapped && TRY(window::mend(self, range)))
        TRY(unmap(self, range));
    return mapped;
}

} // namespace nagi::layout
