// What an operation makes of a value and of the flags. The processor itself says, on registers.
#pragma once

#include <cstdint>

namespace nagi::arch {

namespace flag {
constexpr uint64_t carry = 1, parity = 1 << 2, zero = 1 << 6, sign = 1 << 7, backward = 1 << 10,
                   overflow = 1 << 11, resume = 1 << 16;
}

// Each line is in the order of its instructions' variants.
// clang-format off
enum class Operation : uint8_t {
    Add, Or, Adc, Sbb, And, Sub, Xor, Cmp,
    Rol, Ror, Rcl, Rcr, Shl, Shr, Sal, Sar,
    Inc, Dec, Not, Neg,
    Bt, Bts, Btr, Btc,
    Shld, Shrd, Xchg
};
// clang-format on

constexpr Operation operator+(Operation first, unsigned variant)
{
    return static_cast<Operation>(static_cast<unsigned>(first) + variant);
}

struct Calculation {
    Operation operation;
    unsigned size;
    uint64_t operand = 0;
    uint8_t count = 0; // Of a shift.

    uint64_t apply(uint64_t value, uint64_t& flags) const;
};

// `condition` is the low half of an opcode such as SETcc.
bool holds(unsigned condition, uint64_t flags);

} // namespace nagi::arch
