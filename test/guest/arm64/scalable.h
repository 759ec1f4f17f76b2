// SVE's registers.
#pragma once

#include "test/guest/arm64/vectors.h"

#include <asm/hwcap.h>
#include <sys/auxv.h>

#define WITH_SVE ".arch_extension sve\n"
#define EACH_PREDICATE(instruction) ".irp n," FIRST_16 "\n" instruction "\n.endr\n"

inline bool has_sve() { return getauxval(AT_HWCAP) & HWCAP_SVE; }

inline void need_sve()
{
    if (!has_sve())
        skip("the CPU has no SVE");
}

// In bytes, as the processor has it now.
inline size_t vector_length()
{
    size_t length = 0;
    asm volatile(WITH_SVE "rdvl %0, #1" : "=r"(length));
    return length;
}

// Z0 to Z31, P0 to P15 and FFR at the present vector length, laid out as in a signal frame.
struct Scalable {
    static constexpr size_t longest = 256;
    static constexpr long no_call = -1, breakpoint = -2;

    explicit Scalable(uint64_t seed)
    {
        for (size_t i = 0; i < size(); i++)
            bytes[i] = (seed + i) * 0x9e37'79b9'7f4a'7c15 >> 56 | 1;
        // FFR may hold only ones and then zeros.
        memset(first_faults(), 0, length / 8);
        memset(first_faults(), 0xff, 1 + seed % (length / 8 - 1));
    }

    size_t size() const { return 32 * length + 17 * length / 8; }
    uint8_t* vector(int index) { return bytes + index * length; }
    uint8_t* predicate(int index) { return vector(32) + index * length / 8; }
    uint8_t* first_faults() { return predicate(16); }

    // Loads the registers, makes system call `number` with zeros or does one of the two things above, waits
    // for `stop`, and stores them. It is one piece of assembly, so only the kernel can come between.
    void run(long number, const Counter& stop = Counter{1}, Counter* loaded = nullptr)
    {
        Counter unseen;
        asm volatile(
            WITH_SVE // clang-format off
                     "ldr p0, [%1, #16, mul vl]; wrffr p0.b\n"
                     EACH_PREDICATE("ldr p\\n, [%1, #\\n, mul vl]")
                     EACH_VECTOR("ldr z\\n, [%0, #\\n, mul vl]")
                     "mov w0, #1; str w0, [%4]\n"
                     "tbnz %2, #63, 1f; mov x8, %2; mov x0, #0; mov x1, #0; svc #0; b 2f\n"
                     "1: tbnz %2, #0, 2f; brk #0\n"
                     "2: yield; ldr w0, [%3]; cbz w0, 2b\n"
                     EACH_VECTOR("str z\\n, [%0, #\\n, mul vl]")
                     EACH_PREDICATE("str p\\n, [%1, #\\n, mul vl]")
                     "rdffr p0.b; str p0, [%1, #16, mul vl]" // clang-format on
            :
            : "r"(vector(0)), "r"(predicate(0)), "r"(number), "r"(&stop), "r"(loaded ? loaded : &unseen)
            : "x0", "x1", "x8", CALLEES_VECTORS, "memory");
    }

    // What is left after a system call.
    void keep_only_the_low_bits()
    {
        for (int index = 0; index < 32; index++)
            memset(vector(index) + 16, 0, length - 16);
        memset(predicate(0), 0, 17 * length / 8);
    }

    size_t length = vector_length();
    alignas(16) uint8_t bytes[32 * longest + 17 * longest / 8];
};
