#pragma once

#include <cstdint>

namespace nagi::arch {

enum Trap : uint64_t {
    Divide = 0,
    Debug = 1,
    NonMaskable = 2,
    Breakpoint = 3,
    InvalidOpcode = 6,
    Unavailable = 7,
    DoubleFault = 8,
    MissingSegment = 11,
    StackSegment = 12,
    Protection = 13,
    PageFault = 14,
    X87 = 16,
    Alignment = 17,
    MachineCheck = 18,
    Simd = 19,
    FirstInterrupt = 32,
};

} // namespace nagi::arch
