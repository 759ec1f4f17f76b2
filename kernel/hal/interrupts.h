// Interrupts between cores and to Linux, and the one-shot timer.
#pragma once

#include <cstdint>

#include "ihk/abi/boot.h"

namespace nagi::arch {

constexpr uint64_t never = ~uint64_t{0};

// The target sees all that this core has stored.
void interrupt_core(const nagi_core_record& target);
void interrupt_linux(const nagi_core_record& own);

// In cycles. It may fire early, never much late.
void set_timer(uint64_t deadline);

} // namespace nagi::arch
