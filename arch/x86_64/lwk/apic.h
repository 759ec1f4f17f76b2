#pragma once

#include "kernel/hal/interrupts.h"

namespace nagi::arch {

namespace vector {
constexpr uint8_t from_linux = NAGI_VECTOR_CHANNEL, from_core = 0xe1, timer = 0xe2, counter = 0xe3,
                  spurious = 0xff;
}

void enable_apic();
void end_interrupt();

// Intel masks it each time that it comes. Like a spurious one, it only makes the thread look for work.
void unmask_counter_interrupt();

} // namespace nagi::arch
