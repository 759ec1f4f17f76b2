// The vector registers that every arm64 has. SVE's have cases of their own.
#pragma once

#include "test/guest/behaviour/support.h"

#define FIRST_16 "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define EACH_VECTOR(instruction)                                                                             \
    ".irp n," FIRST_16 ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" instruction "\n.endr\n"
// The compiler keeps nothing in the others at -O0.
#define CALLEES_VECTORS "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15"

// Loads the registers, repeats system call `number` (none if it is -1) until `stop` is set, and stores
// them. It is one piece of assembly, so only the kernel can come between.
inline void hold_vectors(uint64_t seed, const Counter& stop, long number = -1)
{
    alignas(16) char in[32 * 16];
    alignas(16) char out[sizeof in];
    fill(in, sizeof in, seed);
    asm volatile(
        EACH_VECTOR("ldr q\\n, [%0, #\\n * 16]") // clang-format off
                 "1: tbnz %3, #63, 2f; mov x8, %3; mov x0, #0; svc #0\n"
                 "2: yield; ldr w0, [%2]; cbz w0, 1b\n"
                 EACH_VECTOR("str q\\n, [%1, #\\n * 16]") // clang-format on
        :
        : "r"(in), "r"(out), "r"(&stop), "r"(number)
        : "x0", "x8", CALLEES_VECTORS, "memory");
    HOLDS(out, sizeof out, seed);
}

inline void spoil_vectors()
{
    const Counter stop = 1;
    hold_vectors(0xbad0'0000'0000, stop);
}
