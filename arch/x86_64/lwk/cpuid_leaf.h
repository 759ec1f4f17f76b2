#pragma once

#include <cpuid.h>

#include <cstdint>

namespace nagi::arch {

// All zeros if the processor lacks the leaf.
struct Leaf {
    uint32_t eax = 0, ebx = 0, ecx = 0, edx = 0;
    explicit Leaf(uint32_t leaf, uint32_t subleaf = 0)
    {
        __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx);
    }
};

} // namespace nagi::arch
