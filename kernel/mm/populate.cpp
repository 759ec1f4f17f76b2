#include "kernel/mm/populate.h"

#include "kernel/mm/allowance.h"
#include "kernel/mm/far/pager.h"
#include "kernel/mm/watch.h"

namespace nagi {
namespace {

Result<UserAddr> back_huge_page(MemoryTask& self, UserAddr start, Pages::Need need)
{
    if (need == Pages::Need::Spare && static_cast<size_t>(self.space().record().plenty) / 8 < huge_page_size)
        return Errno::NoMemory;
    const Range huge = Range::at(start, huge_page_size);
    const auto node = self.space().pages.share()->node_for_huge_page(huge, self.policy);
    if (!node || !allowance::has_room_for(self, huge_page_size))
        return Errno::NoMemory;
    Frame& first = *TRY(frames::take_huge(*node));
    const size_t condemned = frames::condemned_pages();
    const auto zero_and_map = [&]() -> Result<void> {
        for (size_t offset = 0; offset < huge_page_size; offset += large_page_size) {
            arch::zero_pages(first.data() + offset, large_page_size);
            TRY(self.between_steps());
            if (frames::condemned_pages() != condemned) // It may be one of these.
                return Errno::NoMemory;
        }
        const auto pages = self.space().pages.lock();
        return pages->node_for_huge_page(huge, self.policy) ? pages->map_huge(huge, first, need)
                                                            : Errno::Again;
    };
    const auto mapped = zero_and_map();
    if (mapped)
        return huge.end;
    for (size_t offset = 0; offset < huge_page_size; offset += large_page_size)
        frames::give(Frame::at(first.address() + offset));
    return mapped.error();
}

// What was there already may be spare, or shared with a child.
Result<void> make_firm(MemoryTask& self, Range range, Access access)
{
    const auto pages = self.space().pages.lock();
    const Region* const region = pages->regions.with_frames_at(range.start);
    if (access == Access::Write && region)
        TRY(pages->unshare(range & region->range, *region, self.policy));
    for (UserAddr at = range.start; at < range.end; at = pages->table.find(at).range.end)
        TRY(pages->resolve(at, access, self.policy));
    return {};
}

[[gnu::noinline]] Result<void> prepare_step(MemoryTask& self, Range rest, Pages::Need need)
{
    if (need == Pages::Need::Spare) {
        const bool is_plentiful = rest.size() <= static_cast<size_t>(self.space().record().plenty) / 8;
        return is_plentiful && allowance::has_room_for(self, rest.size()) ? Errno::None : Errno::NoMemory;
    }
    TRY(allowance::secure_fault(self));
    return self.space().has_far_memory() ? pager::make_room(self) : Result<void>();
}

// Returns the same address if the page is not there yet.
Result<UserAddr> touch_watched_page(MemoryTask& self, UserAddr address)
{
    const auto piece = self.space().pages.share()->regions.first_piece(Range::at(address, 1));
    const Access access = piece && piece->rights.writable() ? Access::Write : Access::Read;
    if (!watch::handle_fault_in_call(self, address, access))
        return Errno::Fault;
    return self.space().pages.share()->table.find(address).slot->load().allows(access) ? address + page_size
                                                                                       : address;
}

// At most one large page, so that Linux and a kill need not wait for all. Returns where it stopped.
Result<UserAddr> back_step(MemoryTask& self, Range range, Pages::Need need)
{
    if (self.space().is_watched()) [[unlikely]]
        TRY(prepare_step(self, range, need));
    Access access{};
    {
        const auto pages = self.space().pages.share();
        const Region* const region = pages->regions.tree().containing(range.start);
        if (!region)
            return Errno::Fault;
        if (!region->has_frames() || region->rights.none()) [[unlikely]]
            return region->range.end;
        if (pages->is_watched_by_page(*region)) [[unlikely]]
            return Errno::Watched;
        range = range & region->range & Range::around(range.start, large_page_size);
        access = region->rights.writable() ? Access::Write : Access::Read;
        TRY(pages->fill_holes(range, *region, self.policy, need));
    }
    if (need == Pages::Need::Firm)
        TRY(make_firm(self, range, access));
    return range.end;
}

} // namespace

Result<void> populate(MemoryTask& self, Range range, Pages::Need need)
{
    while (!range.empty()) {
        const bool may_be_huge = is_aligned(range.start, huge_page_size) && range.size() >= huge_page_size;
        auto done = may_be_huge ? back_huge_page(self, range.start, need) : Errno::NoMemory;
        if (!done)
            done = back_step(self, range, need);
        if (done)
            range.start = done.take();
        else if (done.error() == Errno::Watched && need == Pages::Need::Firm)
            range.start = TRY(touch_watched_page(self, range.start));
        else if (need != Pages::Need::Firm || done.error() != Errno::NoMemory || !reclaim_untouched_pages())
            return done.error();
        TRY(self.between_steps());
    }
    return {};
}

Result<void> touch_for_reading(MemoryTask& self, Range range)
{
    while (!range.empty()) {
        if (!watch::handle_fault_in_call(self, range.start, Access::Read))
            return Errno::Fault;
        {
            const auto pages = self.space().pages.share();
            if (const Pages::Leaf leaf = pages->table.find(range.start); !leaf.slot->load().empty())
                range.start = leaf.range.end;
        }
        TRY(self.between_steps());
    }
    return {};
}

Result<void> populate_huge(MemoryTask& self, Range range)
{
    while (!range.empty())
        range.start = TRY(back_huge_page(self, range.start, Pages::Need::Firm));
    return {};
}

} // namespace nagi
