#pragma once

#include "ihk/abi/job.h"
#include "kernel/cpu/locked.h"
#include "kernel/frames/frame_array.h"
#include "kernel/mm/far/tier.h"
#include "kernel/mm/pages_lock.h"
#include "kernel/mm/tag_cache.h"
#include "kernel/sched/core.h"

namespace nagi {

class Tlb;

using FarTier = BasicFarTier<FrameArray<FarBlock, NAGI_MAX_FAR_BYTES / large_page_size>>;

// The blocks of addresses at which a core faulted last. It evicts none of them, so an instruction that needs
// several comes to an end.
class RecentBlocks {
public:
    bool contain(UserAddr address) const
    {
        return std::ranges::find(ends_, Range::around(address, large_page_size).end) != ends_.end();
    }

    void add(UserAddr address)
    {
        if (!contain(address))
            ends_[next_++ % ends_.size()] = Range::around(address, large_page_size).end;
    }

private:
    std::array<UserAddr, 8> ends_{};
    unsigned next_ = 0;
};

// What the memory layer keeps for each core.
struct MemoryCore : CoreLayer<MemoryCore, Core> {
    alignas(64) Tlb* tlb = nullptr; // Of the address space that is loaded.
    TagCache tags;
    RecentBlocks recent_blocks;
    std::array<uint8_t, NAGI_MAX_NODES> node_weights{}; // For interleaving, as its job last heard of them.
    Locked<FarTier> far_tier;                           // Of the job whose first core it is.
    alignas(64) Locked<FaultLease> fault_lease;
};

} // namespace nagi
