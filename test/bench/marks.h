// A program tells the plugin where a measurement begins and ends with an instruction that has no effect,
// and so costs nothing on real hardware. See mark() in each processor's cpu.h.
#pragma once

#include <cstdint>

namespace bench {

enum class Mark : uint32_t {
    Begin = 0x4e414701,
    End,

    // From a Rest to the next Work nothing counts on this CPU. Each Rest lends its host core for a moment.
    Rest,
    Work,

    // For all CPUs, and starting with empty caches. From the first of these on, the emulator is slower.
    FollowLines,
    IgnoreLines,
};

} // namespace bench
