#include "kernel/cpu/rendezvous.h"

#include "kernel/cpu/cpu.h"
#include "kernel/cpu/locked.h"

namespace nagi {

void meet_all_cores()
{
    static constinit std::atomic<uint64_t> arrivals;
    const uint64_t cores = boot_record->core_count;
    const uint64_t complete = (arrivals++ / cores + 1) * cores;
    Cpu::current().show_progress();
    spin_while([&] { return arrivals < complete; });
}

} // namespace nagi
