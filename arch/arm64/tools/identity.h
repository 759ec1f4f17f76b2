#pragma once

#include <sys/auxv.h>

#include <cstdint>

namespace nagi::arch {

// Who made the core, and which it is. Both are zero if the kernel does not say.
struct Identity {
    unsigned maker, part;

    static Identity own()
    {
        uint64_t word = 0;
        if (getauxval(AT_HWCAP) & HWCAP_CPUID)
            asm volatile("mrs %0, midr_el1" : "=r"(word));
        return {static_cast<unsigned>(word >> 24 & 0xff), static_cast<unsigned>(word >> 4 & 0xfff)};
    }
};

} // namespace nagi::arch
