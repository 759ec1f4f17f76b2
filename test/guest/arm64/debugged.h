// For programs whose vector registers a debugger is to find. debugged.sh names them.
#pragma once

#include <sys/auxv.h>

inline void mark_vector(long value)
{
    if (getauxval(AT_HWCAP) & HWCAP_SVE)
        asm volatile(".arch_extension sve; dup z19.d, %0" : : "r"(value) : "v19");
    else
        asm volatile("dup v19.2d, %0" : : "r"(value) : "v19");
}
