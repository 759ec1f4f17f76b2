// The block function of ChaCha20, as RFC 8439 defines it.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace nagi::chacha {

using Key = std::array<uint32_t, 8>;
using Block = std::array<uint32_t, 16>;

// The last four words of the state: a counter and a nonce.
using Position = std::array<uint32_t, 4>;

[[gnu::always_inline]] constexpr void stir(uint32_t& a, uint32_t& b, uint32_t& c, uint32_t& d)
{
    d = std::rotl(d ^ (a += b), 16);
    b = std::rotl(b ^ (c += d), 12);
    d = std::rotl(d ^ (a += b), 8);
    b = std::rotl(b ^ (c += d), 7);
}

constexpr Block block(const Key& key, const Position& at)
{
    const Block start{0x6170'7865, 0x3320'646e, 0x7962'2d32, 0x6b20'6574, key[0], key[1], key[2], key[3],
                      key[4],      key[5],      key[6],      key[7],      at[0],  at[1],  at[2],  at[3]};
    Block x = start;
    for (int round = 0; round < 20; round += 2) {
        stir(x[0], x[4], x[8], x[12]);
        stir(x[1], x[5], x[9], x[13]);
        stir(x[2], x[6], x[10], x[14]);
        stir(x[3], x[7], x[11], x[15]);
        stir(x[0], x[5], x[10], x[15]);
        stir(x[1], x[6], x[11], x[12]);
        stir(x[2], x[7], x[8], x[13]);
        stir(x[3], x[4], x[9], x[14]);
    }
#pragma GCC unroll 16
    for (size_t word = 0; word < x.size(); word++)
        x[word] += start[word];
    return x;
}

} // namespace nagi::chacha
