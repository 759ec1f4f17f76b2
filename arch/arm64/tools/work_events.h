// The events from which a job's floating-point operations and its reads of memory follow.
#pragma once

#include <linux/perf_event.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>

#include "arch/arm64/tools/identity.h"
#include "common/weighted_events.h"

namespace nagi::arch {

struct Model {
    Identity core;
    unsigned vector_bytes; // Zero without SVE.

    static Model own()
    {
        return {Identity::own(),
                static_cast<unsigned>(std::max(prctl(PR_SVE_GET_VL), 0)) & PR_SVE_VL_LEN_MASK};
    }
};

// FP_SCALE_OPS_SPEC counts the operations in 128 bits of each SVE vector, and FP_FIXED_OPS_SPEC all others.
inline WorkEvents work_events(const Model& model)
{
    constexpr unsigned arm = 0x41, fujitsu = 0x46, a64fx = 1;
    constexpr auto neoverse_v1_n2_v2 = std::to_array<unsigned>({0xd40, 0xd49, 0xd4f});
    const auto [maker, part] = model.core;
    if (model.vector_bytes == 0 || !((maker == arm && std::ranges::count(neoverse_v1_n2_v2, part) != 0) ||
                                     (maker == fujitsu && part == a64fx)))
        return {};
    constexpr uint64_t is_long = 1; // Or a counter of 32 bits would interrupt its core every second.
    return {{{PERF_TYPE_RAW, 0x80c0, model.vector_bytes / 16, is_long}, {PERF_TYPE_RAW, 0x80c1, 1, is_long}},
            {}};
}

} // namespace nagi::arch
