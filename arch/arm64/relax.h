#pragma once

namespace nagi::arch {

// One turn of a loop that waits for another CPU.
inline void relax() { asm volatile("yield" ::: "memory"); }

} // namespace nagi::arch
