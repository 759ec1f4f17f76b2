#include "kernel/mm/far/pager.h"

#include "kernel/mm/window.h"

namespace nagi::pager {
namespace {

// For page tables and threads, and for the blocks that each core is just bringing in.
size_t reserve()
{
    const size_t total = frames::total_bytes();
    return std::clamp((2 + 2 * size_t{boot_record->core_count}) * large_page_size, total / 32, total / 4);
}

// Ranks that each have far memory must not crowd one another out, so memory is shared as the cores are.
size_t share_of(const Job& job)
{
    return (frames::total_bytes() - reserve()) / boot_record->core_count * job.cores.count();
}

bool needs_room(const Job& job)
{
    const size_t resident = load_acquire(MemoryCore::at_index(job.index).record().job_memory.total);
    return resident > share_of(job) || frames::free_bytes(frames::nodes()) < reserve();
}

// The job's largest process gives first, and the others only if it has nothing to give.
Result<void> evict_from_job(AddressSpace& own)
{
    AddressSpace::Held largest;
    const auto in_job = [&](const AddressSpace& space) {
        return space.job().index == own.job().index && space.has_far_memory();
    };
    AddressSpace::for_each([&](AddressSpace& space) {
        if (in_job(space) && (!largest || space.record().resident > largest->record().resident)) {
            space.hold();
            largest.reset(&space);
        }
    });
    Result<void> outcome = largest ? largest->pages.lock()->evict() : Errno::NoEntry;
    AddressSpace::for_each([&](AddressSpace& space) {
        if (outcome.error() == Errno::NoEntry && in_job(space) && &space != largest.get())
            outcome = space.pages.lock()->evict();
    });
    return outcome;
}

Result<bool> ask_for_help(MemoryTask& self, Errno obstacle)
{
    return TRY(self.ask(NAGI_HELP_PAGING, {static_cast<uint64_t>(obstacle)})) != 0;
}

// Gives whether the attempt succeeded in the end.
template <class Attempt> Result<bool> with_help(MemoryTask& self, Attempt attempt)
{
    for (unsigned refusals = 0; refusals < NAGI_PAGING_REFUSALS;) {
        const Result<void> outcome = attempt();
        if (outcome)
            return true;
        refusals += !TRY(ask_for_help(self, outcome.error()));
    }
    return false;
}

void bring_block(Pages& pages, UserAddr address, const Policy& policy)
{
    MemoryCore::current().recent_blocks.add(address);
    pages.page_in(Range::around(address, large_page_size), policy);
    std::ignore = pages.show_to_core(address, Access::Read);
}

// The visitor gets each part of the range that has pages, 2 MiB at most, and says whether to go on.
template <class Visit> Result<void> for_each_block(MemoryTask& self, Range range, Visit visit)
{
    for (Range block; !(block = self.space().pages.share()->first_block(range)).empty();
         range.start = block.end) {
        if (!TRY(visit(block & range)))
            break;
        TRY(self.between_steps());
    }
    return {};
}

} // namespace

Result<void> try_to_make_room(AddressSpace& space)
{
    // More than one fault brings in, so that the job shrinks if it must, and little enough to hold up no one.
    constexpr int most_blocks = 8;
    for (int blocks = 0; blocks < most_blocks && needs_room(space.job()); blocks++) {
        if (const auto evicted = evict_from_job(space); !evicted)
            return evicted.error() == Errno::NoEntry ? Errno::None : evicted.error();
    }
    return {};
}

Result<void> make_room(MemoryTask& self)
{
    return with_help(self, [&] { return try_to_make_room(self.space()); }).error();
}

Result<void> resolve(MemoryTask& self, UserAddr address, Access access)
{
    AddressSpace& space = self.space();
    if (address >= arch::user_limit) // A walk up there could lead into far memory, which is not mapped.
        return Errno::Fault;
    if (const auto shown = space.pages.lock()->show_to_core(address, access); shown.error() != Errno::Again)
        return shown;
    MemoryCore::current().recent_blocks.add(address);
    TRY(make_room(self));
    TRY(space.resolve(self, address, access));
    const auto shown = space.pages.lock()->show_to_core(address, access);
    return shown.error() == Errno::Again ? Errno::None : shown.error();
}

void read_around(MemoryTask& self, UserAddr address)
{
    const auto pages = self.space().pages.lock();
    const bool goes_in_order = MemoryCore::current().recent_blocks.contain(address - large_page_size);
    bring_block(*pages, address, self.policy);
    if (goes_in_order && pages->table.find(address + large_page_size).slot->load().is_far())
        bring_block(*pages, address + large_page_size, self.policy);
}

Result<void> push_out(MemoryTask& self, Range range)
{
    if (window::seen_bytes(self.space(), range) != 0)
        TRY(window::let_go(self, self.space(), range));
    return for_each_block(self, range, [&](Range block) {
        return with_help(self, [&] { return self.space().pages.lock()->page_out(block); });
    });
}

// The end of a larger range would only push out its start.
Result<void> bring_near(MemoryTask& self, Range range)
{
    range.end = range.start + std::min(range.size(), share_of(self.job()) / 2);
    return for_each_block(self, range, [&](Range block) -> Result<bool> {
        TRY(make_room(self));
        bring_block(*self.space().pages.lock(), block.start, self.policy);
        return true;
    });
}

} // namespace nagi::pager
