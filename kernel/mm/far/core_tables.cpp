#include "kernel/mm/far/core_tables.h"

namespace nagi {

Result<void> CoreTables::create(const CpuSet& cores, __u64& size)
{
    const auto create_for = [&](unsigned cpu) -> Result<void> {
        TRY(std::construct_at(TRY(tables_.make(cpu)))->create(size));
        cores_.add(cpu);
        return {};
    };
    Result<void> outcome;
    cores.for_each([&](unsigned cpu) { outcome = outcome ? create_for(cpu) : outcome; });
    exist_ = true;
    return outcome;
}

CoreTables::~CoreTables()
{
    forget(all_addresses);
    cores_.for_each([&](unsigned cpu) {
        Removed removed;
        tables_[cpu].prune(all_addresses, all_addresses, removed);
        frames::give_all(removed.unseen);
        std::destroy_at(&tables_[cpu]);
    });
}

// A page that is untouched must not be used through a copy, or it would stay so.
Result<void> CoreTables::copy(PageTable::Block block)
{
    EntrySlot* own = TRY(tables_[MemoryCore::current().cpu()].prepare(block.range.start, PageSize::Large));
    for (const EntrySlot& slot : block.slots) {
        const Entry entry = slot.load();
        (own++)->exchange(entry.may_be_cached() ? entry : Entry());
    }
    return {};
}

CpuSet CoreTables::forget(Range range)
{
    CpuSet had;
    cores_.for_each([&](unsigned cpu) {
        for (UserAddr at = range.start; at < range.end;) {
            const PageTable::Block block = tables_[cpu].find_block(at);
            if (!block.empty()) {
                for (EntrySlot& slot : block.slots)
                    slot.exchange({});
                had.add(cpu);
            }
            at = block.range.end;
        }
    });
    return had;
}

// A TLB entry that stays sets the bit no more, so a block may seem colder than it is.
CoreTables::Use CoreTables::survey(UserAddr start)
{
    Use use;
    cores_.for_each([&](unsigned cpu) {
        const PageTable::Block block = tables_[cpu].find_block(start);
        if (block.empty())
            return;
        use.other_cores += cpu != MemoryCore::current().cpu() && !MemoryCore::with_cpu(cpu)->is_halted;
        for (EntrySlot& slot : block.slots) {
            if (!slot.load().empty())
                use.is_recent |= slot.update([](Entry entry) { return entry.aged(); }).may_be_cached();
        }
    });
    return use;
}

} // namespace nagi
