#include "arch/x86_64/lwk/emulation/arithmetic.h"
#include "arch/x86_64/lwk/emulation/execution.h"

namespace nagi::arch {

Result<void> emulate(const Instruction& instruction, Processor& processor, VectorUnit& vectors,
                     ProgramMemory& memory)
{
    Execution execution{instruction, processor, vectors, memory};
    execution.processor.rip += instruction.length;

    // The fault has set it, so that a breakpoint on this instruction does not strike twice.
    execution.processor.flags &= ~flag::resume;

    for (const auto run :
         {run_integer_store, run_vector_store, run_string_store, run_x87_store, run_state_store}) {
        const Result<void> outcome = run(execution);
        if (outcome)
            processor = execution.processor;
        if (outcome.error() != unknown_store)
            return outcome;
    }
    return unknown_store;
}

} // namespace nagi::arch
