// Counts the cache lines that move between CPUs. A line moves when a CPU touches what another wrote last, and
// has not touched it since. Caches have no limit here, and the hardware's walks of page tables are not seen.
#pragma once

#include "test/bench/plugin/qemu.h"

#include <cstdio>

namespace lines {

// Forgets who wrote what. A move is counted only if `counts` says so of the CPU that gets the line.
void start(bool (*counts)(unsigned cpu));
void stop();

// Only the accesses of blocks that have come here are seen.
void watch(QemuBlock* translated);

// Writes the moves since the last call, as a JSON array. Each is
// [from CPU, to CPU, code that wrote, code that touched, address that it touched, how often].
void log_moves(FILE* log);

} // namespace lines
