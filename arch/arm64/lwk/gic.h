// The core's interface to the GIC, its timer, and its power. The driver has set up the redistributor.
#pragma once

#include "kernel/hal/interrupts.h"

namespace nagi::arch {

// `Other` is a counter's overflow, or none at all. Either only makes the thread look for work.
enum class InterruptSource : uint8_t { Timer, FromCore, FromLinux, Alarm, Other };

// Once on each core. It leaves ordinary interrupts released, and the timer off.
void start_interrupts();

// Takes the most urgent interrupt and ends it. The timer is then off until it is set, and after an overflow
// so are the counters' interrupts in PMINTENSET_EL1. The alarm stays pending.
InterruptSource acknowledge_interrupt();

// It acknowledges nothing, and needs neither the boot record nor the core's state.
bool alarm_is_pending();

// While they are held, only the alarm is taken or ends a WFI. The others stay pending.
inline void hold_interrupts()
{
    asm volatile("msr icc_pmr_el1, %0" : : "r"(uint64_t{NAGI_MASK_ORDINARY}) : "memory");
}

// The redistributor may filter by the mask too, and hears of it only after the barrier.
inline void release_interrupts()
{
    asm volatile("msr icc_pmr_el1, %0; dsb sy" : : "r"(uint64_t{NAGI_MASK_NONE}) : "memory");
}

// As far as the firmware can do it.
void forget_branches();

// The only way by which a core leaves the LWK. It first sleeps until the alarm is pending, which tells that
// the driver has disabled all other interrupts: one for a core that is off would ask the firmware to wake it.
[[noreturn]] void turn_core_off();

} // namespace nagi::arch
