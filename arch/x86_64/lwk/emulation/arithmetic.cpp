#include "arch/x86_64/lwk/emulation/arithmetic.h"

#include <array>

namespace nagi::arch {
namespace {

// The flags travel in AX: the low byte of them in AH, and the overflow in AL.
#define CASE(name, text)                                                                                     \
    case Operation::name:                                                                                    \
        asm("addb $0x7f, %%al; sahf;" text "; lahf; seto %%al"                                               \
            : [value] "+r"(value), "+a"(flags)                                                               \
            : [operand] "r"(operand), "c"(count)                                                             \
            : "cc");                                                                                         \
        return value

template <class Word>
Word run_on_bits(Operation operation, Word value, Word operand, uint8_t count, uint16_t& flags)
{
    switch (operation) {
        CASE(Bts, "bts %[operand], %[value]");
        CASE(Btr, "btr %[operand], %[value]");
        CASE(Btc, "btc %[operand], %[value]");
        CASE(Shld, "shld %%cl, %[operand], %[value]");
        CASE(Shrd, "shrd %%cl, %[operand], %[value]");
    default:
        return value;
    }
}

template <class Word> Word run(Operation operation, Word value, Word operand, uint8_t count, uint16_t& flags)
{
    switch (operation) {
        CASE(Add, "add %[operand], %[value]");
        CASE(Or, "or %[operand], %[value]");
        CASE(Adc, "adc %[operand], %[value]");
        CASE(Sbb, "sbb %[operand], %[value]");
        CASE(And, "and %[operand], %[value]");
        CASE(Sub, "sub %[operand], %[value]");
        CASE(Xor, "xor %[operand], %[value]");
        CASE(Cmp, "cmp %[operand], %[value]");
        CASE(Rol, "rol %%cl, %[value]");
        CASE(Ror, "ror %%cl, %[value]");
        CASE(Rcl, "rcl %%cl, %[value]");
        CASE(Rcr, "rcr %%cl, %[value]");
        CASE(Shl, "shl %%cl, %[value]");
        CASE(Shr, "shr %%cl, %[value]");
        CASE(Sal, "sal %%cl, %[value]");
        CASE(Sar, "sar %%cl, %[value]");
        CASE(Inc, "inc %[value]");
        CASE(Dec, "dec %[value]");
        CASE(Neg, "neg %[value]");
    case Operation::Not:
        return ~value;
    case Operation::Xchg:
        return operand;
    default:
        if constexpr (sizeof(Word) > 1)
            value = run_on_bits(operation, value, operand, count, flags);
        return value;
    }
}

#undef CASE

} // namespace

uint64_t Calculation::apply(uint64_t value, uint64_t& flags) const
{
    constexpr uint64_t in_low_byte = 0xd5;
    uint16_t packed = (flags & in_low_byte) << 8 | ((flags & flag::overflow) != 0);
    const uint64_t result = size == 1   ? run<uint8_t>(operation, value, operand, count, packed)
                            : size == 2 ? run<uint16_t>(operation, value, operand, count, packed)
                            : size == 4 ? run<uint32_t>(operation, value, operand, count, packed)
                                        : run<uint64_t>(operation, value, operand, count, packed);
    flags &= ~(in_low_byte | flag::overflow);
    flags |= (packed >> 8 & in_low_byte) | (packed & 1 ? flag::overflow : 0);
    return result;
}

bool holds(unsigned condition, uint64_t flags)
{
    const bool overflow = flags & flag::overflow, carry = flags & flag::carry, zero = flags & flag::zero,
               sign = flags & flag::sign, parity = flags & flag::parity, less = sign != overflow;
    const std::array conditions{overflow, carry, zero, carry || zero, sign, parity, less, less || zero};
    return conditions[condition >> 1 & 7] != (condition & 1);
}

} // namespace nagi::arch
