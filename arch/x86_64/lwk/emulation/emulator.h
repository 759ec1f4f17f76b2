// Runs an instruction that stores, on the registers and the memory that it is given. The instruction is a
// user's, and may be any bytes at all.
#pragma once

#include "arch/x86_64/lwk/emulation/instruction.h"
#include "arch/x86_64/lwk/emulation/vector_unit.h"
#include "kernel/hal/program_memory.h"

namespace nagi::arch {

struct Processor {
    General general;
    uint64_t rip, flags;
    uint64_t segment_base; // That which the instruction names.
    bool is_watched;       // A debugger must see each step of a repeated instruction.

    bool operator==(const Processor&) const = default;
};

// On failure `processor` is as it was. For the errors see emulate_store(). The x87 unit is the real one.
Result<void> emulate(const Instruction& instruction, Processor& processor, VectorUnit& vectors,
                     ProgramMemory& memory);

} // namespace nagi::arch
