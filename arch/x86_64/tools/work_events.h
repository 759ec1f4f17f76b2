// The events from which a job's floating-point operations and its reads of memory follow.
#pragma once

#include <cpuid.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "common/weighted_events.h"

namespace nagi::arch {

struct Model {
    enum Vendor : uint8_t { Intel, Amd, Other } vendor;
    unsigned family, number;
    bool has_avx512;

    static Model own()
    {
        unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
        __cpuid(0, eax, ebx, ecx, edx);
        const Vendor vendor = ebx == signature_INTEL_ebx ? Intel : ebx == signature_AMD_ebx ? Amd : Other;
        __cpuid(1, eax, ebx, ecx, edx);
        return {vendor, (eax >> 8 & 0xf) + (eax >> 20 & 0xff), (eax >> 4 & 0xf) | (eax >> 12 & 0xf0),
                __builtin_cpu_supports("avx512f") != 0};
    }
};

inline constexpr uint64_t cache_line_size = 64;

// FP_ARITH_INST_RETIRED has a mask for each width and precision, and counts a fused multiply-add twice.
// Those with as many elements share a counter.
inline WorkEvents work_events_of_intel(const Model& model)
{
    constexpr auto broadwell_to_granite_rapids =
        std::to_array<unsigned>({0x3d, 0x47, 0x4f, 0x56, 0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6,
                                 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, 0x8f, 0xcf, 0xad, 0xae});
    if (model.family != 6 || std::ranges::count(broadwell_to_granite_rapids, model.number) == 0)
        return {};
    WorkEvents events{{{PERF_TYPE_RAW, 0x03c7, 1},
                       {PERF_TYPE_RAW, 0x04c7, 2},
                       {PERF_TYPE_RAW, 0x18c7, 4},
                       {PERF_TYPE_RAW, model.has_avx512 ? 0x60c7U : 0x20c7U, 8}},
                      {{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, cache_line_size}}};
    if (model.has_avx512)
        events.operations.push_back({PERF_TYPE_RAW, 0x80c7, 16});
    return events;
}

inline WorkEvents work_events_of_amd(const Model& model)
{
    constexpr WeightedEvent retired_operations{PERF_TYPE_RAW, 0x0f03, 1};
    constexpr WeightedEvent fills_from_memory{PERF_TYPE_RAW, 0x4844, cache_line_size};
    const bool is_zen_2 = model.family == 0x17 && model.number >= 0x30;
    if (model.family == 0x19 || model.family == 0x1a)
        return {{retired_operations}, {fills_from_memory}};
    return is_zen_2 ? WorkEvents{{retired_operations}, {}} : WorkEvents{};
}

inline WorkEvents work_events(const Model& model)
{
    return model.vendor == Model::Intel ? work_events_of_intel(model)
           : model.vendor == Model::Amd ? work_events_of_amd(model)
                                        : WorkEvents{};
}

} // namespace nagi::arch
