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

Result<void> CoreTables::copy(UserAddr address, Entry entry)
{
    TRY(tables_[MemoryCore::current().cpu()].prepare(address, PageSize::Large))->exchange(entry);
    return {};
}

CpuSet CoreTables::forget(Range range)
{
    CpuSet had;
    cores_.for_each([&](unsigned cpu) {
        for (UserAddr at = range.start; at < range.end;) {
            const PageTable::Leaf block = tables_[cpu].find_block(at);
            if (!block.slot->load().empty()) {
                block.slot->exchange({});
                had.add(cpu);
            }
            at = block.range.end;
        }
    });
    return had;
}

// A TLB entry that stays sets the bit no more, so a block may seem colder than it is.
CoreTables::Use CoreTables::survey(UserAddr block)
{
    Use use;
    cores_.for_each([&](unsigned cpu) {
        EntrySlot& slot = *tables_[cpu].find_block(block).slot;
        if (slot.load().empty())
            return;
        use.other_cores += cpu != MemoryCore::current().cpu() && !MemoryCore::with_cpu(cpu)->is_halted;
        use.is_recent |= slot.update([](Entry entry) { return entry.aged(); }).may_be_cached();
    });
    return use;
}

} // namespace nagi
