// What it takes to run an instruction of the running thread in the processor's place.
#pragma once

#include "arch/x86_64/lwk/emulation/instruction.h"
#include "kernel/hal/context.h"

namespace nagi::arch {

// From one copy of its bytes, which another thread may have changed since the trap. Nothing if they are gone.
std::optional<Instruction> fetch_instruction(UserAddr address);

General general_registers(const Registers& registers);
void set_general_registers(Registers& registers, const General& general);
uint64_t segment_base(const Instruction& instruction);

} // namespace nagi::arch
