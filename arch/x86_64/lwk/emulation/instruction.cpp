#include "arch/x86_64/lwk/emulation/instruction.h"

namespace nagi::arch {
namespace {

bool has_operand_byte(const Instruction& found)
{
    const uint8_t opcode = found.opcode;
    return found.map != Instruction::Plain || opcode < 0x40 || (opcode & 0xf0) == 0x80 ||
           (opcode >= 0xc0 && opcode != 0xe8);
}

unsigned immediate_size(const Instruction& found)
{
    const uint8_t opcode = found.opcode;
    if (found.map != Instruction::Plain)
        return found.map == Instruction::After0f3a ||
               (found.map == Instruction::After0f && (opcode == 0xa4 || opcode == 0xac || opcode == 0xba));
    switch (opcode) {
    case 0x6a:
    case 0x80:
    case 0x83:
    case 0xc0:
    case 0xc1:
    case 0xc6:
        return 1;
    case 0x68:
    case 0x81:
    case 0xc7:
        return found.operand_size() == 2 ? 2 : 4;
    case 0xa2:
    case 0xa3:
        return found.has_short_addresses ? 4 : 8;
    case 0xe8:
        return 4;
    default:
        return 0;
    }
}

class Decoder {
public:
    explicit Decoder(std::span<const uint8_t> code) : code_(code) {}

    std::optional<Instruction> decode()
    {
        const uint8_t first = read_prefixes();
        if (first == 0xc4 || first == 0xc5)
            read_vex(first == 0xc4);
        else if (first == 0x62)
            read_evex();
        else
            read_opcode(first);
        if (has_operand_byte(found_))
            read_operands();
        else
            found_.reg = extended(found_.opcode, rex_b);
        found_.immediate = read_signed(immediate_size(found_));
        return found_.length <= code_.size() ? std::optional(found_) : std::nullopt;
    }

private:
    // The last two are EVEX's fifth bits.
    static constexpr uint8_t rex_b = 1, rex_x = 2, rex_r = 4, rex_w = 8, high_reg = 16, high_index = 32;

    uint8_t next() { return found_.length++ < code_.size() ? code_[found_.length - 1] : 0; }

    int64_t read_signed(unsigned size)
    {
        uint64_t value = 0;
        for (unsigned index = 0; index < size; index++)
            value = value >> 8 | uint64_t{next()} << 56;
        return size == 0 ? 0 : static_cast<int64_t>(value) >> (64 - 8 * size);
    }

    uint8_t extended(unsigned field, uint8_t fourth_bit, uint8_t fifth_bit = 0) const
    {
        return (field & 7) | (extensions_ & fourth_bit ? 8 : 0) | (extensions_ & fifth_bit ? 16 : 0);
    }

    // Returns the byte after them. REX counts only as the last.
    uint8_t read_prefixes()
    {
        for (;;) {
            const uint8_t byte = next();
            const bool is_rex = (byte & 0xf0) == 0x40, is_idle_segment = (byte & 0xe7) == 0x26;
            if (byte == 0x66)
                found_.has_66 = true;
            else if (byte == 0x67)
                found_.has_short_addresses = true;
            else if (byte == 0x64 || byte == 0x65)
                found_.segment = byte == 0x64 ? Instruction::Fs : Instruction::Gs;
            else if (byte == 0xf0)
                found_.is_locked = true;
            else if (byte == 0xf2 || byte == 0xf3)
                found_.selector = byte == 0xf2 ? Instruction::WithF2 : Instruction::WithF3;
            else if (!is_rex && !is_idle_segment)
                return byte;
            found_.has_rex = is_rex;
            extensions_ = is_rex ? byte & 15 : 0;
        }
    }

    void read_opcode(uint8_t byte)
    {
        if (byte == 0x0f) {
            byte = next();
            found_.map = byte == 0x38   ? Instruction::After0f38
                         : byte == 0x3a ? Instruction::After0f3a
                                        : Instruction::After0f;
        }
        found_.opcode = found_.map > Instruction::After0f ? next() : byte;
        found_.is_wide = extensions_ & rex_w;
        if (found_.has_66 && found_.selector == Instruction::None)
            found_.selector = Instruction::With66;
    }

    // What VEX and EVEX have in common. They keep the numbers of registers inverted.
    void take_vector_fields(uint8_t first, uint8_t second)
    {
        extensions_ = ~first >> 5 & 7;
        found_.is_wide = second >> 7;
        found_.third = ~second >> 3 & 15;
        found_.selector = static_cast<Instruction::Selector>(second & 3);
    }

    void read_vex(bool is_long)
    {
        const uint8_t byte = next();
        const uint8_t first = is_long ? byte : (byte & 0x80) | 0x61, second = is_long ? next() : byte & 0x7f;
        take_vector_fields(first, second);
        found_.encoding = Instruction::Vex;
        found_.map = static_cast<Instruction::Map>(first & 31);
        found_.vector_size = second & 4 ? 32 : 16;
        found_.opcode = next();
    }

    // One that sets a reserved bit, as APX does, or that has no size, gets a map that nobody knows.
    void read_evex()
    {
        const uint8_t first = next(), second = next(), third = next();
        take_vector_fields(first, second);
        extensions_ |= (first & 16 ? 0 : high_reg) | (third & 8 ? 0 : high_index);
        found_.encoding = Instruction::Evex;
        found_.vector_size = 16 << (third >> 5 & 3);
        found_.map =
            static_cast<Instruction::Map>((second & 4) && found_.vector_size <= 64 ? first & 15 : 15);
        found_.mask = third & 7;
        found_.opcode = next();
    }

    void read_operands()
    {
        constexpr unsigned has_index = 4, no_base = 5;
        const uint8_t byte = next();
        const unsigned mode = byte >> 6;
        unsigned base = byte & 7;
        found_.reg = extended(byte >> 3, rex_r, high_reg);
        found_.names_memory = mode != 3;
        found_.is_relative = mode == 0 && base == no_base;
        if (found_.names_memory && base == has_index) {
            const uint8_t parts = next();
            found_.scale = parts >> 6;
            found_.index = extended(parts >> 3, rex_x, high_index);
            base = parts & 7;
        }
        if (mode != 0 || base != no_base)
            found_.base = extended(base, rex_b);
        found_.has_short_displacement = mode == 1;
        found_.displacement = read_signed(mode == 1 ? 1 : mode == 2 || !found_.base ? 4 : 0);
    }

    std::span<const uint8_t> code_;
    Instruction found_;
    uint8_t extensions_ = 0;
};

} // namespace

std::optional<Instruction> Instruction::decode(std::span<const uint8_t> code)
{
    return Decoder(code).decode();
}

uint64_t Instruction::offset(const General& general, uint64_t next, unsigned unit) const
{
    const unsigned number = index.value_or(Rsp) % general.size();
    return offset_with_index(general, next, unit, number == Rsp ? 0 : general[number]);
}

uint64_t Instruction::offset_with_index(const General& general, uint64_t next, unsigned unit,
                                        uint64_t value) const
{
    const uint64_t start = is_relative ? next : base ? general[*base] : 0;
    const int64_t distance = int64_t{displacement} * (encoding == Evex && has_short_displacement ? unit : 1);
    return as_address(start + (value << scale) + distance);
}

} // namespace nagi::arch
