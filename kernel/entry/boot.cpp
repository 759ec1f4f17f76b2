#include "kernel/entry/orders.h"
#include "kernel/hal/entry.h"
#include "kernel/hal/kernel_map.h"
#include "kernel/link/slots.h"
#include "kernel/mm/zeros.h"
#include "kernel/process/process_core.h"

namespace nagi::entry {
namespace {

void create_cores()
{
    for (unsigned index = 0; index < boot_record->core_count; index++) {
        auto& record = *direct<nagi_core_record>(PhysAddr{boot_record->cores[index]});
        (new (direct(take_boot_memory(sizeof(ProcessCore), record.node))) ProcessCore)->enlist(index, record);
    }
}

// The first core does this for all. Afterwards, memory comes only from the allocator.
void set_up_kernel(PhysAddr record)
{
    boot_record = direct<nagi_boot>(record);
    boot_cycles = arch::cycles();
    open_log();
    arch::probe_cpu();
    arch::build_kernel_map();
    create_cores();
    Core::set_up([](Core& core) { channel::serve(core, execute); });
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

arch::CpuState& prepare_core(PhysAddr record, unsigned index)
{
    if (index == 0)
        set_up_kernel(record);
    return Core::at_index(index);
}

void start_core(arch::CpuState& cpu)
{
    Core& core = static_cast<Core&>(cpu);
    log("CPU ", core.cpu(), " started, on node ", core.record().node);
    if (core.index() + 1 == boot_record->core_count) {
        announce();
        store_release(boot_record->state, NAGI_LWK_RUNNING);
    }
    store_release(core.record().started, 1);
    arch::start_upkeep(core);
    core.run_idle();
}

} // namespace nagi::entry
