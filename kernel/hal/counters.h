// The processor's performance counters. A core has those of the thread whose clock runs, and no others.
#pragma once

#include "ihk/abi/meter.h"

namespace nagi::arch {

// A counter interrupts the core as its value reaches zero.
void start_counters(const nagi_meter& meter);

// Saves the values. Nothing of them stays in the core, nor does the program's right to read them.
void stop_counters(nagi_meter& meter);

} // namespace nagi::arch
