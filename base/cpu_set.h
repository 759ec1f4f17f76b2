#pragma once

#include <atomic>
#include <bit>

#include "base/atomic.h"
#include "ihk/abi/base.h"

namespace nagi {

// A set of Linux's CPU numbers.
class CpuSet {
public:
    // No LWK core lies past so many words. Set at boot, to keep scans short.
    static inline unsigned words_in_use = NAGI_MAX_CPUS / 64;

    CpuSet() = default;
    explicit CpuSet(const nagi_cpu_mask& mask) : mask_(mask) {}

    const nagi_cpu_mask& mask() const { return mask_; }
    bool contains(unsigned cpu) const { return (load_acquire(mask_.words[cpu / 64]) & bit(cpu)) != 0; }
    void add(unsigned cpu) { std::atomic_ref(mask_.words[cpu / 64]) |= bit(cpu); }
    void remove(unsigned cpu) { std::atomic_ref(mask_.words[cpu / 64]) &= ~bit(cpu); }

    template <class Visit> void for_each(Visit visit) const
    {
        for (unsigned word = 0; word < words_in_use; word++) {
            for (auto rest = load_acquire(mask_.words[word]); rest != 0; rest &= rest - 1)
                visit(word * 64 + std::countr_zero(rest));
        }
    }

    unsigned count() const
    {
        unsigned members = 0;
        for_each([&](unsigned) { members++; });
        return members;
    }

    CpuSet operator&(const CpuSet& other) const
    {
        CpuSet both;
        for (unsigned word = 0; word < words_in_use; word++)
            both.mask_.words[word] = mask_.words[word] & other.mask_.words[word];
        return both;
    }

private:
    static __u64 bit(unsigned cpu) { return __u64{1} << cpu % 64; }

    nagi_cpu_mask mask_{};
};

} // namespace nagi
