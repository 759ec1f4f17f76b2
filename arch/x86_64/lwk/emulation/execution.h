// What the parts of the emulator share.
#pragma once

#include "arch/x86_64/lwk/emulation/emulator.h"

namespace nagi::arch {

constexpr Errno unknown_store = Errno::NotSupported;

struct Execution {
    const Instruction& instruction;
    Processor processor; // A copy, in which `rip` is that of the next instruction.
    VectorUnit& vectors;
    ProgramMemory& memory;

    UserAddr in_segment(uint64_t offset) const
    {
        return UserAddr{processor.segment_base + instruction.as_address(offset)};
    }
    uint64_t offset(unsigned unit = 1) const
    {
        return instruction.offset(processor.general, processor.rip, unit);
    }
    UserAddr target(unsigned unit = 1) const { return in_segment(offset(unit)); }

    Result<void> write(UserAddr to, const void* from, size_t size) const
    {
        return memory.write(to, {static_cast<const std::byte*>(from), size}, ProgramMemory::every_byte);
    }
    Result<void> store(UserAddr to, uint64_t value, unsigned size) const { return write(to, &value, size); }

    Result<uint64_t> load(UserAddr from, unsigned size) const
    {
        uint64_t value = 0;
        TRY(memory.read(from, std::as_writable_bytes(std::span(&value, 1)).first(size)));
        return value;
    }
};

// Each gives unknown_store, and does nothing, for an instruction of another family.
Result<void> run_integer_store(Execution& execution);
Result<void> run_string_store(Execution& execution);
Result<void> run_vector_store(Execution& execution);
Result<void> run_x87_store(Execution& execution);
Result<void> run_state_store(Execution& execution);

} // namespace nagi::arch
