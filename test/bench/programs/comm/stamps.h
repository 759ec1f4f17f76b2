// Data that tells a late, a stale or a misplaced word from the right one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <err.h>
#include <numeric>
#include <span>

namespace bench {

inline uint64_t first_word(uint64_t round, uint64_t tag) { return round << 40 | tag << 24; }

inline void stamp(std::span<uint64_t> words, uint64_t first) { std::iota(words.begin(), words.end(), first); }

inline bool has_stamp(std::span<const uint64_t> words, uint64_t first)
{
    return std::ranges::all_of(words, [&](uint64_t word) { return word == first++; });
}

inline void require_right_data(bool is_right)
{
    if (!is_right)
        errx(1, "what arrived is not what was sent");
}

} // namespace bench
