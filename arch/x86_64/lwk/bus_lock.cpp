#include "arch/x86_64/lwk/bus_lock.h"

#include "kernel/hal/log.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {

// A core's threads share the switch, so a sibling may have turned it off already, or turn it on again.
bool excuse_bus_lock(BusLockTrap trap)
{
    const nagi_core_record& record = *this_record();
    if (record.machine.bus_locks_are_fatal)
        return false;
    write_msr(trap.msr, read_msr(trap.msr) & ~trap.enabled);
    log("CPU ", record.cpu, ": a program took a bus lock, which slows every core");
    return true;
}

} // namespace nagi::arch
