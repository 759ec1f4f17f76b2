#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace nagi {

// Hands out the lowest free number, with no lock. The callers never hold more than `capacity` at once.
template <unsigned capacity> class IdSet {
public:
    unsigned take()
    {
        for (unsigned word = 0;; word = (word + 1) % taken_.size()) {
            for (uint64_t seen = taken_[word]; ~seen != 0;) {
                const unsigned bit = std::countr_one(seen);
                if (taken_[word].compare_exchange_weak(seen, seen | uint64_t{1} << bit))
                    return word * 64 + bit;
            }
        }
    }

    void give(unsigned id) { taken_[id / 64] &= ~(uint64_t{1} << id % 64); }

private:
    std::array<std::atomic<uint64_t>, capacity / 64> taken_{};
};

} // namespace nagi
