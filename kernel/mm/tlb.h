#pragma once

#include "base/address.h"
#include "base/cpu_set.h"
#include "kernel/mm/far/core_tables.h"
#include "kernel/mm/memory_core.h"

namespace nagi {

// The cores that may cache an address space's translations. Only those are ever interrupted for it.
class Tlb {
public:
    void describe(PhysAddr root, uint64_t serial)
    {
        root_ = root;
        serial_ = serial;
    }

    // Null loads the kernel's own table.
    static void load(MemoryCore& core, Tlb* next);

    // On return no core will use the range before it has passed a full barrier and fetched code anew. A
    // halted core is left to sleep, unless tables are to be freed: as it wakes, it may walk them unasked.
    enum class Freeing : uint8_t { Pages, Tables };
    void flush(Range range, Freeing freeing = Freeing::Pages);

    // On return no core will run the program with what its instruction cache has now.
    void forget_code();

    CoreTables core_tables;

private:
    void flush_among(const CpuSet& cores, Range range, Freeing freeing);

    PhysAddr root_{};
    uint64_t serial_ = 0;
    std::atomic<uint64_t> version_ = 0;
    CpuSet cores_;
};

} // namespace nagi
