// Gives the emulator the running thread.
#include "kernel/hal/across.h"

#include <cstring>

#include "arch/x86_64/lwk/across.h"
#include "arch/x86_64/lwk/emulation/emulator.h"
#include "arch/x86_64/lwk/trapped_instruction.h"
#include "arch/x86_64/lwk/traps.h"

namespace nagi::arch {
namespace {

class ThreadVectors final : public VectorUnit {
public:
    explicit ThreadVectors(Context& context) : VectorUnit(vector_layout), context_(context) {}

private:
    std::byte* save(uint64_t components) override { return context_.show_vectors(components); }
    void load(uint64_t components) override { context_.take_shown_vectors(components); }

    Context& context_;
};

// The processor sees none of these writes, so it cannot tell which strike a tracer's watchpoints. And what
// the LWK copies out lies in its own memory.
class ThreadMemory final : public ProgramMemory {
public:
    ThreadMemory(ProgramMemory& memory, const Context& context, bool is_for_lwk)
        : memory_(memory), context_(context), is_for_lwk_(is_for_lwk)
    {
    }

    Result<void> read(UserAddr from, std::span<std::byte> to) override
    {
        if (!is_for_lwk_ || from < user_limit)
            return memory_.read(from, to);
        std::memcpy(to.data(), reinterpret_cast<const void*>(from), to.size());
        return {};
    }

    Result<void> write(UserAddr to, std::span<const std::byte> from, uint64_t chosen) override
    {
        TRY(memory_.write(to, from, chosen));
        for (size_t index = 0; context_.has_armed_breakpoints() && index < from.size(); index++)
            struck |= chosen >> index % 64 & 1 ? context_.watchpoints_in(Range::at(to + index, 1)) : 0;
        return {};
    }

    Result<nagi_atomic_word> operate(UserAddr word, const AtomicOperation& operation) override
    {
        const uint64_t watching = context_.watchpoints_in(Range::at(word, operation.size));
        const nagi_atomic_word old = TRY(memory_.operate(word, operation));
        struck |= watching;
        return old;
    }

    uint64_t struck = 0; // As in DR6.

private:
    ProgramMemory& memory_;
    const Context& context_;
    bool is_for_lwk_;
};

template <class Word> void move_word(std::byte* to, const std::byte* from)
{
    Word word;
    asm volatile("mov %2, %0; mov %0, %1"
                 : "=&r"(word), "=m"(*reinterpret_cast<Word*>(to))
                 : "m"(*reinterpret_cast<const Word*>(from)));
}

// An aligned vector of 16 bytes is atomic, and libatomic relies on it.
void move_vector(std::byte* to, const std::byte* from)
{
    std::array<std::byte, 16> programs;
    asm volatile("movups %%xmm0, %0; movups (%2), %%xmm0; movups %%xmm0, (%1); movups %0, %%xmm0"
                 : "=m"(programs)
                 : "r"(to), "r"(from)
                 : "memory");
}

void move_in_pieces(std::byte* to, const std::byte* from, size_t size, PhysAddr across)
{
    const bool is_one_word = size <= 8 && std::has_single_bit(size);
    for (size_t done = 0, piece = 0; done < size; done += piece) {
        const size_t alignment = size_t{1} << std::countr_zero((raw(across) + done) | 16);
        piece = is_one_word ? size : std::min(alignment, std::bit_floor(size - done));
        if (piece == 16)
            move_vector(to + done, from + done);
        else if (piece == 8)
            move_word<uint64_t>(to + done, from + done);
        else if (piece == 4)
            move_word<uint32_t>(to + done, from + done);
        else if (piece == 2)
            move_word<uint16_t>(to + done, from + done);
        else
            move_word<uint8_t>(to + done, from + done);
    }
}

} // namespace

Result<std::optional<FaultSignal>> emulate_store(Context& context, Registers& registers,
                                                 ProgramMemory& memory)
{
    constexpr uint8_t breakpoint = 0xcc;
    const bool is_for_lwk = (registers.cs & 3) == 0;
    const auto instruction =
        is_for_lwk
            ? Instruction::decode({reinterpret_cast<const uint8_t*>(registers.rip), Instruction::longest})
            : fetch_instruction(registers.instruction());
    if (!instruction || (instruction->map == Instruction::Plain && instruction->opcode == breakpoint))
        return Errno::Again; // The code has changed since the fault.

    Processor processor{general_registers(registers), registers.rip, registers.rflags,
                        segment_base(*instruction),
                        registers.is_stepping() || context.has_armed_breakpoints()};
    ThreadVectors vectors(context);
    ThreadMemory watched(memory, context, is_for_lwk);
    TRY(emulate(*instruction, processor, vectors, watched));
    set_general_registers(registers, processor.general);
    registers.rip = processor.rip;
    registers.rflags = processor.flags;

    const uint64_t status = watched.struck | (registers.is_stepping() ? Context::stepped : 0);
    if (is_for_lwk || status == 0)
        return std::optional<FaultSignal>();
    context.last_trap.vector = Debug;
    context.last_trap.error = 0;
    return std::optional(FaultSignal{SIGTRAP, context.note_debug_trap(status), registers.instruction()});
}

void store_across(PhysAddr to, std::span<const std::byte> from)
{
    move_in_pieces(direct(to), from.data(), from.size(), to);
}

void load_across(PhysAddr from, std::span<std::byte> to)
{
    move_in_pieces(to.data(), direct(from), to.size(), from);
}

} // namespace nagi::arch
