// Takes apart an instruction that stores. Any other may come out wrong, but nothing past the code is read.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

namespace nagi::arch {

using General = std::array<uint64_t, 16>; // In the order in which instructions number them.
enum GeneralNumber : uint8_t { Rax, Rcx, Rdx, Rbx, Rsp, Rbp, Rsi, Rdi };

struct Instruction {
    static constexpr size_t longest = 15;

    enum Encoding : uint8_t { Legacy, Vex, Evex };
    enum Map : uint8_t { Plain, After0f, After0f38, After0f3a };
    enum Selector : uint8_t { None, With66, WithF3, WithF2 }; // Among those that share an opcode.
    enum Segment : uint8_t { Flat, Fs, Gs };

    // Nothing if the code ends too soon.
    static std::optional<Instruction> decode(std::span<const uint8_t> code);

    unsigned operand_size() const { return is_wide ? 8 : has_66 ? 2 : 4; }
    unsigned variant() const { return reg & 7; } // Where the field names no register.
    bool repeats() const { return selector >= WithF3; }
    uint64_t as_address(uint64_t sum) const { return has_short_addresses ? static_cast<uint32_t>(sum) : sum; }

    // Of the operand in memory, within its segment. `next` is the address of the next instruction. EVEX
    // counts a short displacement in units of `unit`.
    uint64_t offset(const General& general, uint64_t next, unsigned unit = 1) const;
    uint64_t offset_with_index(const General& general, uint64_t next, unsigned unit, uint64_t value) const;

    uint8_t length = 0;
    Encoding encoding = Legacy;
    Map map = Plain;
    Selector selector = None;
    Segment segment = Flat;
    uint8_t opcode = 0;
    bool is_locked = false, is_wide = false, has_66 = false, has_rex = false, has_short_addresses = false;

    uint8_t reg = 0;
    bool names_memory = false; // Otherwise `base` is the operand.
    bool is_relative = false, has_short_displacement = false;
    std::optional<uint8_t> base, index;
    uint8_t scale = 0; // As a shift.
    int32_t displacement = 0;
    int64_t immediate = 0;

    // Of VEX and EVEX.
    uint8_t vector_size = 16;
    uint8_t third = 0; // Another register.
    uint8_t mask = 0;  // Its register, or 0 for none.
};

} // namespace nagi::arch
