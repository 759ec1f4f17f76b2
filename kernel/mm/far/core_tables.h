#pragma once

#include "kernel/frames/frame_array.h"
#include "kernel/mm/memory_core.h"
#include "kernel/mm/page_table.h"

namespace nagi {

// With far memory, each core runs on a page table of its own, filled as it faults. An entry in it copies the
// one for 2 MiB in the address space's table: a large page, or a table of small ones, which the cores then
// share. Small pages that have no table of their own are copied. So only the cores whose tables have a block
// can have it in a TLB. The pages' lock guards all this.
class CoreTables {
public:
    Result<void> create(const CpuSet& cores, __u64& size);
    CoreTables() = default;
    CoreTables(const CoreTables&) = delete;
    ~CoreTables();

    bool exist() const { return exist_; }
    PhysAddr root(const MemoryCore& core) const { return tables_[core.cpu()].root(); }

    // For the running core.
    Result<void> copy(PageTable::Block block);

    // Returns the cores that had any of it.
    CpuSet forget(Range range);

    struct Use {
        unsigned other_cores = 0; // That an eviction would interrupt.
        bool is_recent = false;   // Since the last survey.
    };
    Use survey(UserAddr start);

private:
    FrameArray<PageTable, NAGI_MAX_CPUS> tables_;
    CpuSet cores_;
    bool exist_ = false;
};

} // namespace nagi
