// The instructions that write to memory, as this processor says when each opcode is tried.
#pragma once

#include <string>

#include "test/unit/emulation/rig.h"

namespace nagi::arch::rig {

struct Form {
    Instruction::Encoding encoding;
    uint8_t map, opcode, selector;
    uint8_t variant; // The middle of the operand byte.
    bool is_wide;
    uint8_t length; // Of a vector, as its encoding has it.
    bool is_masked, is_locked;
    bool names_memory;

    // Such as "0f.8c", or "vex.0f3a.1d".
    std::string name() const;
};

// What a form leaves open.
struct Filling {
    Code prefixes;
    uint8_t extensions = 0; // B, X and R as in REX, and then EVEX's fifth bits.
    bool has_rex = false;
    uint8_t third = 0, mask = 1;
    uint8_t mode = 0, base = 4; // In the operand byte.
    Code rest{0x33};            // With the defaults it is (%rbx,%rsi).
};

Code encode(const Form& form, const Filling& filling);

// Each register but RSI points at the data, or is an index of 0 or a mask of ones.
const State& plain_state();
const std::vector<Form>& stores();

} // namespace nagi::arch::rig
