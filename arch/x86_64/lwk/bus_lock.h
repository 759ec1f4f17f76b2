// An atomic instruction across two cache lines locks the bus. Linux has the processor trap it, and unless
// told otherwise warns and lets the program go on.
#pragma once

#include <cstdint>

namespace nagi::arch {

// One bit of a model-specific register.
struct BusLockTrap {
    uint32_t msr;
    uint64_t enabled;
};

// Intel's raises an alignment fault before the instruction. The other raises a debug trap after it.
constexpr BusLockTrap split_lock_fault{0x33, 1 << 29}, bus_lock_trap{0x1d9, 1 << 2};

// A program that checks its own alignment is owed the signal, whatever the cause.
constexpr bool is_split_lock(uint64_t flags, bool processor_traps_them)
{
    constexpr uint64_t checks_alignment = 1 << 18;
    return processor_traps_them && !(flags & checks_alignment);
}

// The bit is set for every other cause, also on processors that lack the trap.
constexpr bool is_bus_lock(uint64_t debug_status) { return !(debug_status & 1 << 11); }

// Returns whether the program may go on. If so, this core takes no more of these traps.
bool excuse_bus_lock(BusLockTrap trap);

} // namespace nagi::arch
