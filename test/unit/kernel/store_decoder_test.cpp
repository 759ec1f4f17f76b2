#include "arch/x86_64/lwk/store_decoder.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace nagi::arch {
namespace {

// Register N holds N + 1 in both halves, times 0x1000.
std::optional<SecretStore> decode(const std::vector<uint8_t>& code)
{
    StoreDecoder::General registers;
    for (uint64_t number = 0; number < registers.size(); number++)
        registers[number] = (number + 1) * 0x1000'0000'1000;
    return StoreDecoder(code, registers, 0x400000).decode();
}

uint64_t offset_of(const std::vector<uint8_t>& code)
{
    const SecretStore store = decode(code).value_or(SecretStore{});
    EXPECT_EQ(store.length, code.size());
    return store.offset;
}

TEST(StoreDecoder, FindsEachFormOfAddress)
{
    EXPECT_EQ(offset_of({0x0f, 0x01, 0x03}), 0x4000'0000'4000) << "(%rbx)";
    EXPECT_EQ(offset_of({0x41, 0x0f, 0x01, 0x4d, 0xf0}), 0xe000'0000'dff0) << "-16(%r13)";
    EXPECT_EQ(offset_of({0x0f, 0x01, 0x44, 0x24, 0x08}), 0x5000'0000'5008) << "8(%rsp)";
    EXPECT_EQ(offset_of({0x42, 0x0f, 0x01, 0x04, 0x60}), 0x1'b000'0001'b000) << "(%rax,%r12,2)";
    EXPECT_EQ(offset_of({0x0f, 0x01, 0x05, 0x00, 0x01, 0x00, 0x00}), 0x400107) << "256(%rip)";
    EXPECT_EQ(offset_of({0x64, 0x0f, 0x01, 0x04, 0x25, 0xf8, 0xff, 0xff, 0xff}), -uint64_t{8}) << "%fs:-8";
    EXPECT_EQ(offset_of({0x67, 0x0f, 0x00, 0x89, 0x01, 0x00, 0x00, 0x00}), 0x2001) << "1(%ecx)";
}

TEST(StoreDecoder, KnowsARegistersSize)
{
    EXPECT_EQ(decode({0x66, 0x0f, 0x01, 0xe0}).value_or(SecretStore{}).operand_size, 2);
    EXPECT_EQ(decode({0x66, 0x49, 0x0f, 0x01, 0xe1}).value_or(SecretStore{}).operand_size, 8);
    EXPECT_EQ(decode({0x49, 0x0f, 0x01, 0xe1}).value_or(SecretStore{}).target_register, 9);
    EXPECT_EQ(decode({0x49, 0x66, 0x0f, 0x01, 0xe1}).value_or(SecretStore{}).target_register, 1);
}

TEST(StoreDecoder, RefusesOtherInstructionsAndHalfOfOne)
{
    EXPECT_FALSE(decode({0x0f, 0x01, 0xc8})) << "monitor";
    EXPECT_FALSE(decode({0x0f, 0x01, 0x10})) << "lgdt";
    EXPECT_FALSE(decode({0xf4})) << "hlt";
    EXPECT_FALSE(decode({0x0f, 0x01, 0x44, 0x24}));
    EXPECT_FALSE(decode(std::vector<uint8_t>(15, 0x66)));
}

TEST(StoreDecoder, NeverReadsPastTheCode)
{
    std::mt19937 random(1);
    const std::vector<uint8_t> likely{0x0f, 0x00, 0x01, 0x66, 0x48, 0x04, 0x84};
    for (int round = 0; round < 20'000; round++) {
        std::vector<uint8_t> code(random() % 16);
        for (uint8_t& byte : code)
            byte = random() % 4 ? likely[random() % likely.size()] : random();
        EXPECT_LE(decode(code).value_or(SecretStore{}).length, code.size());
    }
}

} // namespace
} // namespace nagi::arch
