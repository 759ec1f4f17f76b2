// Runs an instruction on this processor, or in the emulator, from a given state.
#pragma once

#include <vector>

#include "arch/x86_64/lwk/emulation/emulator.h"

namespace nagi::arch::rig {

using Code = std::vector<uint8_t>;

// Low enough for an address of 32 bits. Nothing is mapped for 1 MiB around either.
constexpr uint64_t code_address = 0x2000'0000, data_address = 0x2020'0000;
constexpr size_t data_size = 6 * page_size;
constexpr uint64_t trap_flag = 1 << 8;

struct alignas(64) State {
    std::array<std::byte, 4096> vectors; // As XSAVE writes them.
    std::array<std::byte, data_size> data;
    General general;
    uint64_t rip = code_address, flags;
};

const VectorLayout& layout();
uint64_t base_of(Instruction::Segment segment);

// Makes `vectors` what XSAVE would write, were they loaded.
void settle_vectors(State& state);

// These stop after one step if the trap flag is set, and otherwise at the end of the code.
void run_on_processor(const Code& code, State& state);
Errno run_in_emulator(const Code& code, State& state);

// Whether its first step writes to the data. It has no effect there.
bool writes_data(const Code& code, const State& state);

} // namespace nagi::arch::rig
