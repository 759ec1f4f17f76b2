// For programs whose vector registers a debugger is to find. debugged.sh names them.
#pragma once

inline void mark_vector(long value) { asm volatile("vbroadcastsd %0, %%ymm9" : : "m"(value) : "xmm9"); }
