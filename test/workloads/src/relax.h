/* One turn of a loop that spins. */
#pragma once

#ifdef __aarch64__
static inline void relax(void) { __asm__ volatile("yield"); }
#else
static inline void relax(void) { __builtin_ia32_pause(); }
#endif
