// The vector registers, as wide as the CPU has them. The compiler keeps out of the upper ones at -O0.
#pragma once

#include "test/guest/behaviour/support.h"

#define EACH_VECTOR(instruction) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" instruction "\n.endr\n"

struct Vectors {
    static size_t width()
    {
        return __builtin_cpu_supports("avx512f") ? 64 : __builtin_cpu_supports("avx") ? 32 : 16;
    }
    static size_t size() { return 16 * width(); }
    alignas(64) char bytes[16 * 64];
};

// Loads the registers from `in`, repeats system call `number` (none if it is -1) until `stop` is set,
// and stores them in `out`. It is one piece of assembly, so only the kernel can come between.
#define HOLD_VECTORS(move, name, width)                                                                      \
    asm volatile(                                                                                            \
        EACH_VECTOR(move " \\n*" width "(%0), %%" name "\\n") "1: mov %3, %%rax\n"                           \
                                                              "test %%rax, %%rax; js 2f; syscall\n"          \
                                                              "2: cmpl $0, (%2); je 1b\n" EACH_VECTOR(       \
                                                                  move " %%" name "\\n, \\n*" width "(%1)")  \
        :                                                                                                    \
        : "r"(in.bytes), "r"(out.bytes), "r"(&stop), "r"(number)                                             \
        : "rax", "rcx", "r11", "cc", "memory")

inline void hold_vectors(uint64_t seed, const Counter& stop, long number = -1)
{
    Vectors in;
    Vectors out;
    fill(in.bytes, Vectors::size(), seed);
    if (Vectors::width() == 64)
        HOLD_VECTORS("vmovups", "zmm", "64");
    else if (Vectors::width() == 32)
        HOLD_VECTORS("vmovups", "ymm", "32");
    else
        HOLD_VECTORS("movups", "xmm", "16");
    HOLDS(out.bytes, Vectors::size(), seed);
}

inline void spoil_vectors()
{
    const Counter stop = 1;
    hold_vectors(0xbad0'0000'0000, stop);
}
