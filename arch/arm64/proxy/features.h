// The features that a program is told of. A new one may need state or a switch that the LWK lacks, so this
// names those that it has.
#pragma once

#include <asm/hwcap.h>
#include <elf.h>

#include <cstdint>

namespace nagi::arch {

constexpr uint64_t bits(unsigned first, unsigned last)
{
    return (uint64_t{2} << last) - (uint64_t{1} << first);
}

// An entry of Linux's auxiliary vector, without the features that the LWK lacks.
constexpr uint64_t offered(uint64_t type, uint64_t value)
{
    constexpr uint64_t hwcap3 = 29, hwcap4 = 30; // Newer than the headers, as are most bits from 32 on.
    switch (type) {
    case AT_HWCAP:
        return value & bits(0, 31);
    case AT_HWCAP2:
        return value & (bits(0, 17) | bits(19, 21) | // Not MTE, nor SME.
                        bits(31, 36) |               // WFXT, EBF16, SVE_EBF16, CSSC, RPRFM, SVE2P1
                        bits(44, 47));               // HBC, SVE_B16B16, LRCPC3, LSE128
    case hwcap3:
    case hwcap4:
        return 0;
    default:
        return value;
    }
}

} // namespace nagi::arch
