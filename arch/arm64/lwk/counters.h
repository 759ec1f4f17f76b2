#pragma once

namespace nagi::arch {

// Once on each core. A program that may read one counter may read all, and Linux has used them.
void reset_counters();

} // namespace nagi::arch
