#include "kernel/mm/window.h"

#include <cstring>

#include "kernel/mm/far/pager.h"

namespace nagi::window {
namespace {

// So many trips cost about what a whole window does in the end.
constexpr unsigned most_sparse_mappings = 16;

// Linux leaves at least this much below a stack, whatever its limit.
constexpr size_t least_stack_room = 128 << 20;

// Joins what lies close, up to the next page table. Gives false if the window must be whole.
bool find_parts(const Pages& pages, nagi_window_plan& plan)
{
    bool fits = true, may_join = false;
    UserAddr last_end{};
    plan.parts[plan.count++] = {raw(pages.stack_room.start), raw(pages.stack_room.end)};
    pages.regions.for_each(all_addresses, [&](const Region& region, Range range) {
        may_join &= range.start - std::exchange(last_end, range.end) < large_page_size;
        if (!region.has_frames() || pages.stack_room.contains(range))
            return;
        fits &= !region.is_stack() && (may_join || plan.count < NAGI_WINDOW_PARTS);
        if (!fits)
            return;
        if (!std::exchange(may_join, true))
            plan.parts[plan.count++].start = raw(range.start);
        plan.parts[plan.count - 1].end = raw(range.end);
    });
    return fits;
}

Frame& pop(nagi_frames& batch) { return Frame::at(PhysAddr{batch.frames[--batch.count]}); }

const Region* next_read_only(const Pages& pages, UserAddr from)
{
    const Region* region = pages.regions.tree().first_ending_above(from);
    while (region && (!region->has_frames() || region->under_plain_window()))
        region = pages.regions.tree().first_ending_above(region->range.end);
    return region;
}

// Each of Linux's first touches is an order, and a utility thread's may find no core idle. Its stack and its
// part of the heap are backed only on demand.
void back_neighbours(AddressSpace& space, UserAddr address, const Policy& policy)
{
    constexpr size_t reach = 256 << 10;
    const auto pages = space.pages.share();
    const Region* const region = pages->regions.with_frames_at(address);
    if (!region || !region->rights.writable() || region->has(NAGI_REGION_LOCK_ON_FAULT) ||
        pages->is_watched_by_page(*region) || space.is_watched() || !memory_is_plentiful())
        return;
    const UserAddr page = align_down(address);
    for (Range rest = Range{page - std::min(reach, raw(page)), page + reach} & region->range;
         !rest.empty();) {
        const Range part = rest & Range::around(rest.start, large_page_size);
        std::ignore = pages->fill_holes(part, *region, policy, Pages::Need::Spare);
        rest.start = part.end;
    }
}

} // namespace

Result<void> back_page(AddressSpace& space, UserAddr address, uint64_t how, nagi_user_fault& if_watched)
{
    if (space.has_far_memory()) {
        MemoryCore::current().recent_blocks.add(address);
        if (!(how & NAGI_BACK_FROM_RESERVE))
            TRY(pager::try_to_make_room(space));
        space.pages.lock()->page_in(Range::around(address, large_page_size),
                                    space.policy_of_running_thread());
    }
    const Access access = how & NAGI_BACK_FOR_WRITE ? Access::Write : Access::Read;
    const Policy policy = space.policy_of_running_thread();
    const Range reach = Range::around(address, how & NAGI_BACK_IN_ORDER ? large_page_size : page_size);
    const auto attempt = [&] {
        const auto pages = space.pages.lock();
        const auto made = pages->make_own(address, reach, access, policy);
        if (made.error() == Errno::Watched)
            if_watched = pages->user_fault(address, access).value_or(nagi_user_fault{});
        return made;
    };
    const auto outcome = attempt();
    if (outcome && space.backs_ahead_for_linux)
        back_neighbours(space, address, policy);
    return outcome.error() == Errno::NoMemory && reclaim_untouched_pages() ? attempt() : outcome;
}

// Under the lock no table can go, so none needs a mark.
void see(AddressSpace& space, UserAddr start, bool only_one_leaf, std::span<uint64_t> list)
{
    const auto pages = space.pages.lock();
    Range range = Range::at(start, list.size() * page_size) & pages->bounds;
    if (only_one_leaf && !range.empty())
        range = range & pages->table.find(start).range;
    std::ranges::fill(list, 0);
    pages->table.for_each(range, [&](Pages::Leaf leaf) {
        const Entry entry = leaf.slot->load();
        const bool is_ready = entry.allows(Access::Read) && !entry.is_shared() && !entry.is_mirror();
        const uint64_t flags = NAGI_MIRROR_PRESENT | (entry.allows(Access::Write) ? NAGI_MIRROR_WRITABLE : 0);
        if (is_ready)
            leaf.slot->update([](Entry old) { return old.seen(); });
        for (Range rest = leaf.range & range; !rest.empty(); rest.start += page_size)
            list[(rest.start - start) / page_size] =
                is_ready ? raw(entry.address() + (rest.start - leaf.range.start)) | flags
                         : NAGI_NOT_READY_TO_SEE;
    });
}

Result<void> force(AddressSpace& space, UserAddr address, std::span<std::byte> bytes, Access access)
{
    const auto pages = space.pages.lock();
    std::byte* const memory = TRY(pages->force(address, access));
    if (access == Access::Write) {
        std::memcpy(memory, bytes.data(), bytes.size());
        pages->note_patch(address, {memory, bytes.size()});
    } else {
        std::memcpy(bytes.data(), memory, bytes.size());
    }
    return {};
}

Result<void> let_go(MemoryTask& self, AddressSpace& space, Range range)
{
    range = range & space.pages.unlocked().bounds;
    if (range.empty())
        return {};
    return self
        .ask(NAGI_LET_GO, {raw(align_down(range.start, large_page_size)),
                           raw(align_up(range.end, large_page_size)), space.record().serial})
        .error();
}

size_t seen_bytes(AddressSpace& space, Range range)
{
    size_t sum = 0;
    const auto pages = space.pages.share();
    pages->regions.for_each_with_frames(range, [&](const Region&, Range part) {
        pages->table.for_each(
            part, [&](Pages::Leaf leaf) { sum += leaf.slot->load().is_seen() ? leaf.range.size() : 0; });
    });
    return sum;
}

// The driver has emptied the window, and neither walks a table nor lets Linux see a page until it has had the
// last range.
void unsee(AddressSpace& space, UserAddr end, nagi_seen_frames& seen)
{
    const auto pages = space.pages.lock();
    const auto name = [](Pages::Leaf leaf) { return name_of(Frame::at(leaf.slot->load().address())); };
    const auto clear_mark = [](EntrySlot* slot) { slot->update([](Entry entry) { return entry.unseen(); }); };
    nagi_frames& batch = seen.batch;
    const std::span free(batch.frames, batch.count);
    pages->table.for_each({UserAddr{seen.start}, UserAddr{seen.end}}, [&](Pages::Leaf leaf) {
        if (leaf.slot->load().is_seen() && std::ranges::find(free, name(leaf)) != free.end())
            clear_mark(leaf.slot);
    });

    seen.start = seen.end;
    end = std::min(end, pages->bounds.end);
    pages->table.demote({UserAddr{seen.start}, end}, PageTable::Which::Seen);
    for (batch.count = 0; batch.count < NAGI_FRAME_BATCH && UserAddr{seen.end} < end;) {
        const Pages::Leaf leaf = pages->table.find(UserAddr{seen.end});
        if (!arch::large_pages_are_runs && leaf.size() == PageSize::Small &&
            is_aligned(leaf.range.start, large_page_size))
            clear_mark(pages->table.find_block(leaf.range.start).slots.data());
        if (leaf.slot->load().is_seen())
            batch.frames[batch.count++] = name(leaf);
        seen.end = raw(leaf.range.end);
        show_long_work();
    }
}

[[gnu::noinline]] Result<void> withdraw_seen(MemoryTask& self, Removed& removed)
{
    nagi_frames& batch = self.batch_to_withdraw();
    do {
        fill_batch(batch, removed.seen);
        if (const auto answer = self.withdraw(std::exchange(removed.shown, {})); !answer) {
            const auto pages = self.space().pages.lock();
            while (batch.count > 0)
                pages->withheld.push(pop(batch));
            while (!removed.seen.empty())
                pages->withheld.push(removed.seen.pop());
            return answer.error();
        }
        free_batch(batch);
    } while (!removed.seen.empty());
    return {};
}

Result<void> show(MemoryTask& self, Range range, Rights rights)
{
    return self.ask(NAGI_SHOW_WINDOW, {raw(range.start), raw(range.end), rights.bits}).error();
}

Result<bool> mend(MemoryTask& self, Range range)
{
    return TRY(self.ask(NAGI_MEND_WINDOW, {raw(range.start), raw(range.end)})) != 0;
}

Result<void> make_whole(MemoryTask& self)
{
    auto& pages = self.space().pages;
    if (is_sparse(self.space())) {
        TRY(mend(self, pages.unlocked().bounds));
        pages.lock()->window_is_sparse = false;
    }
    return {};
}

Result<void> make_room_for_stack(MemoryTask& self, Range stack)
{
    AddressSpace& space = self.space();
    const size_t wanted = std::max<size_t>(self.limits().stack, least_stack_room);
    const UserAddr lowest = std::min(space.plan.mapping_top, stack.start);
    const UserAddr start = align_down(stack.start - std::min(wanted, stack.start - lowest), large_page_size);
    const Range room = Range{start, stack.end} & space.pages.unlocked().bounds;
    if (!space.pages.unlocked().stack_room.empty())
        return make_whole(self);
    TRY(mend(self, room));
    space.pages.lock()->stack_room = room;
    return {};
}

[[gnu::noinline]] Result<bool> admit(MemoryTask& self, Range range, const Attributes& attributes)
{
    AddressSpace& space = self.space();
    if (space.pages.unlocked().stack_room.contains(range))
        return false;
    if (!attributes.is_stack() && space.plan.sparse_mappings++ < most_sparse_mappings)
        return true;
    TRY(make_whole(self));
    return false;
}

nagi_window_plan plan_for_child(AddressSpace& child)
{
    const auto pages = child.pages.lock();
    nagi_window_plan plan{next_read_only(*pages, {}) != nullptr, 0, {}};
    pages->window_is_sparse = find_parts(*pages, plan);
    if (!pages->window_is_sparse)
        plan = {plan.has_read_only, 1, {{raw(pages->bounds.start), raw(pages->bounds.end)}}};
    return plan;
}

void list_read_only(AddressSpace& space, UserAddr from, nagi_regions& list)
{
    const auto pages = space.pages.share();
    for (list.count = 0; list.count < NAGI_REGION_BATCH; list.count++) {
        const Region* const region = next_read_only(*pages, from);
        if (!region)
            return;
        from = region->range.end;
        list.regions[list.count] = {raw(region->range.start), raw(from), region->window_rights().bits, 0};
    }
}

void fill_batch(nagi_frames& batch, FrameList& from)
{
    for (batch.count = 0; batch.count < NAGI_FRAME_BATCH && !from.empty(); batch.count++)
        batch.frames[batch.count] = name_of(from.pop());
}

void free_batch(nagi_frames& batch)
{
    while (batch.count > 0)
        frames::give(pop(batch));
}

} // namespace nagi::window
