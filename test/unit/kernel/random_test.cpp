#include "kernel/process/random.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace nagi {
namespace {

std::vector<std::byte> draw(Random& random, size_t size, const nagi_seed& seed, uint32_t stream = 0)
{
    std::vector<std::byte> bytes(size);
    random.fill(bytes, seed, stream);
    return bytes;
}

// RFC 8439, section 2.3.2.
TEST(ChaCha, GivesThePublishedBlock)
{
    const chacha::Key key{0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c,
                          0x13121110, 0x17161514, 0x1b1a1918, 0x1f1e1d1c};
    const chacha::Block wanted{0xe4e7f110, 0x15593bd1, 0x1fdd0f50, 0xc47120a3, 0xc7f4d1c7, 0x0368c033,
                               0x9aaa2204, 0x4e6cd4c3, 0x466482d2, 0x09aa9f07, 0x05d7c214, 0xa2028bd9,
                               0xd19c12b5, 0xb94e16de, 0xe883d0cb, 0x4e3c50a2};
    EXPECT_EQ(chacha::block(key, {1, 0x09000000, 0x4a000000, 0}), wanted);
}

TEST(Random, TheSizesOfThePartsDoNotMatter)
{
    const nagi_seed seed{1, {7}};
    Random at_once, in_parts;
    std::vector<std::byte> joined;
    for (size_t size = 0; size < 70; size++)
        std::ranges::copy(draw(in_parts, size, seed), std::back_inserter(joined));
    EXPECT_EQ(draw(at_once, joined.size(), seed), joined);
}

TEST(Random, DependsOnTheStreamAndOnEachNewSeed)
{
    Random one, other;
    EXPECT_NE(draw(one, 16, {1, {7}}, 0), draw(other, 16, {1, {7}}, 1));
    other = one;
    EXPECT_NE(draw(one, 16, {2, {8}}), draw(other, 16, {2, {9}}));
}

TEST(Random, KeepsNothingThatItHasGiven)
{
    Random random;
    const auto given = draw(random, 32, {1, {7}});
    EXPECT_TRUE(std::ranges::search(std::as_bytes(std::span(&random, 1)), std::span(given).first(8)).empty());
}

} // namespace
} // namespace nagi
