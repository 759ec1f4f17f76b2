// A core's real frequency, from two counters that run only while it is awake: APERF at that frequency,
// and MPERF at the cycle counter's.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

namespace nagi::arch {

class FrequencyMeter {
public:
    void start(uint64_t actual, uint64_t reference)
    {
        actual_ = actual;
        reference_ = reference;
    }

    // The mean since the last answer. There is none until the core has been awake for a millisecond.
    std::optional<uint32_t> read_khz(uint64_t actual, uint64_t reference, uint64_t reference_khz)
    {
        const uint64_t done = actual - actual_, awake = reference - reference_;
        if (awake < reference_khz)
            return std::nullopt;
        start(actual, reference);
        const int excess = std::max<int>(std::bit_width(awake), 32) - 32;
        return (done >> excess) * reference_khz / (awake >> excess);
    }

private:
    uint64_t actual_ = 0, reference_ = 0;
};

} // namespace nagi::arch
