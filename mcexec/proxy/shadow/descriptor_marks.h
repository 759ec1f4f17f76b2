#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace nagi {

// The numbers of the descriptors that need a closer look. A mark may be stale, but must not be missing.
// Change it under the process's lock. has() needs none.
class DescriptorMarks {
public:
    bool has(unsigned descriptor) const
    {
        const unsigned place = std::min(descriptor, last);
        return __atomic_load_n(&words_[place / 64], __ATOMIC_RELAXED) >> place % 64 & 1;
    }

    void add(unsigned descriptor)
    {
        const unsigned place = std::min(descriptor, last);
        __atomic_fetch_or(&words_[place / 64], uint64_t{1} << place % 64, __ATOMIC_RELAXED);
    }

    bool can_remove(unsigned descriptor) const { return descriptor < last && !are_permanent_; }
    void remove(unsigned descriptor)
    {
        __atomic_fetch_and(&words_[descriptor / 64], ~(uint64_t{1} << descriptor % 64), __ATOMIC_RELAXED);
    }

    // For when threads have different tables, so that one cannot tell what a number means to the others.
    void make_permanent() { are_permanent_ = true; }

    // No mark is at this number or above. A new proxy marks all that are below it.
    unsigned end() const
    {
        for (unsigned word = words_.size(); word-- > 0;) {
            if (words_[word] != 0)
                return word * 64 + std::bit_width(words_[word]);
        }
        return 0;
    }

private:
    static constexpr unsigned last = 1023; // It stands for all higher numbers too.

    std::array<uint64_t, (last + 1) / 64> words_{};
    bool are_permanent_ = false;
};

} // namespace nagi
