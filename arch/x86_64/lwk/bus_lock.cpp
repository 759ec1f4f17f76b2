#include "lwk/bus_lock.h"

#include "kernel/lib/log.h"

namespace nagi::arch {
namespace {

bool switch_off(uint32_t msr, uint64_t trap)
{
    const nagi_core_record& record = *this_record();
    if (record.bus_locks_are_fatal)
        return false;
    write_msr(msr, read_msr(msr) & ~trap);
    log("CPU ", record.cpu, ": a program took a bus lock, which slows every core");
    return true;
}

} // namespace

// The switch is the whole core's, so a sibling may have turned it off since the fault, or turn it on again.
bool excuse_alignment_fault(const Registers& registers)
{
    constexpr uint64_t program_checks_alignment = 1 << 18;
    constexpr uint32_t memory_control = 0x33;
    return boot_record->traps_split_locks && !(registers.rflags & program_checks_alignment) &&
           switch_off(memory_control, 1 << 29);
}

bool excuse_bus_lock()
{
    constexpr uint32_t debug_control = 0x1d9;
    return switch_off(debug_control, 1 << 2);
}

} // namespace nagi::arch
