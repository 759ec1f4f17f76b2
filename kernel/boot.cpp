#include "kernel/boot.h"

#include <cstring>

#include "kernel/lib/log.h"
#include "kernel/mm/frames.h"
#include "kernel/mm/zeros.h"
#include "kernel/sched/core.h"
#include "kernel/sched/slots.h"
#include "lwk/kernel_map.h"
#include "lwk/upkeep.h"

namespace nagi {

nagi_boot* boot_record;
uint64_t boot_cycles;

namespace {

// The first core does this for all. Afterwards, memory comes only from the allocator.
void set_up_kernel(PhysAddr record)
{
    boot_record = direct<nagi_boot>(record);
    boot_cycles = arch::cycles();
    open_log(*direct<nagi_log>(PhysAddr{boot_record->log}));
    arch::probe_cpu();
    arch::build_kernel_map();
    Core::create_all();
    slots::set_up();
    zeros::set_up();
    frames::set_up();
}

void announce()
{
    log("Nagi ", NAGI_VERSION, " is running: ", boot_record->core_count, " cores, ",
        frames::total_bytes() >> 20, " MiB, at most ", slots::count(), " threads");
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++) {
        if (const auto pages = boot_record->memory[node].total_pages)
            log("node ", node, ": ", pages * page_size >> 10, " KiB");
    }
    arch::log_features();
    log("IHK/McKernel booted."); // Sites' scripts look for this line.
}

} // namespace

PhysAddr take_boot_memory(size_t size, unsigned node)
{
    // Taking from where we last did keeps this constant-time however many chunks there are.
    static nagi_chunk* recent;
    size = align_up(size);
    const auto has_room = [size](const nagi_chunk& chunk) { return chunk.size - chunk.used >= size; };
    const auto suits = [&](const nagi_chunk& chunk) { return has_room(chunk) && chunk.node == node; };
    if (!recent || !suits(*recent)) {
        const auto all = chunks();
        auto found = std::find_if(all.begin(), all.end(), suits);
        if (found == all.end())
            found = std::find_if(all.begin(), all.end(), has_room);
        if (found == all.end())
            panic("the partition has too little memory to boot");
        recent = &*found;
    }
    const PhysAddr taken{recent->start + recent->used};
    recent->used += size;
    std::memset(direct(taken), 0, size);
    return taken;
}

Core& prepare_core(PhysAddr record, unsigned index)
{
    if (index == 0)
        set_up_kernel(record);
    return Core::at_index(index);
}

void start_core(Core& core)
{
    log("CPU ", core.cpu(), " started, on node ", core.record().node);
    if (core.index() + 1 == boot_record->core_count) {
        announce();
        store_release(boot_record->state, NAGI_LWK_RUNNING);
    }
    store_release(core.record().started, 1);
    arch::start_upkeep(core);
    core.run_idle();
}

} // namespace nagi
