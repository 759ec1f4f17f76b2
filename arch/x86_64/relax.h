#pragma once

namespace nagi::arch {

// One turn of a loop that waits for another CPU.
inline void relax() { __builtin_ia32_pause(); }

} // namespace nagi::arch
