// FXSAVE and the XSAVE family, which a signal's frame and the dynamic linker put on a stack. As the
// processor may, these store a part before they fault.
#include "arch/x86_64/lwk/emulation/execution.h"

namespace nagi::arch {
namespace {

using enum VectorLayout::Component;

constexpr uint64_t x87 = 1 << X87, sse = 1 << Sse, avx = 1 << Avx;

Result<void> copy_part(const Execution& execution, size_t to, size_t from, size_t size)
{
    return execution.write(execution.target() + to, execution.vectors.image() + from, size);
}

Result<void> save_legacy_area(const Execution& execution, uint64_t components, bool with_control)
{
    constexpr size_t control = VectorLayout::control_offset, stack = 32;
    const VectorLayout::Place& registers = execution.vectors.layout.places[Sse];
    if (components & x87) {
        TRY(copy_part(execution, 0, 0, control));
        TRY(copy_part(execution, stack, stack, registers.offset - stack));
    }
    if (with_control)
        TRY(copy_part(execution, control, control, stack - control));
    return components & sse ? copy_part(execution, registers.offset, registers.offset, registers.size)
                            : Result<void>();
}

Result<void> save_standard(const Execution& execution, uint64_t wanted)
{
    const UserAddr header = execution.target() + VectorLayout::header_offset;
    const uint64_t others = TRY(execution.load(header, 8)) & ~wanted;
    TRY(save_legacy_area(execution, wanted, wanted & (sse | avx)));
    for (unsigned component = Avx; wanted >> component != 0; component++) {
        const VectorLayout::Place& place = execution.vectors.layout.places[component];
        if (wanted >> component & 1)
            TRY(copy_part(execution, place.offset, place.offset, place.size));
    }
    return execution.store(header, others | execution.vectors.in_use(), 8);
}

Result<void> save_compact(const Execution& execution, uint64_t wanted)
{
    constexpr uint32_t first_control = 0x1f80;
    const VectorUnit& vectors = execution.vectors;
    const uint64_t saved =
        vectors.in_use() | ((wanted & sse) && vectors.control() != first_control ? sse : 0);
    TRY(save_legacy_area(execution, saved, saved & sse));
    size_t offset = VectorLayout::first_free_offset;
    for (unsigned component = Avx; wanted >> component != 0; component++) {
        const VectorLayout::Place& place = vectors.layout.places[component];
        if (!(wanted >> component & 1))
            continue;
        offset = place.is_aligned ? align_up(offset, 64) : offset;
        if (saved >> component & 1)
            TRY(copy_part(execution, offset, place.offset, place.size));
        offset += place.size;
    }
    const std::array header{saved, wanted | uint64_t{1} << 63};
    return execution.write(execution.target() + VectorLayout::header_offset, &header, sizeof header);
}

} // namespace

Result<void> run_state_store(Execution& execution)
{
    const Instruction& instruction = execution.instruction;
    if (instruction.encoding != Instruction::Legacy || instruction.map != Instruction::After0f ||
        !instruction.names_memory)
        return unknown_store;
    const unsigned opcode = instruction.opcode, variant = instruction.variant();
    if (opcode == 0xae && variant == 0) {
        execution.vectors.take_image(x87 | sse);
        return save_legacy_area(execution, x87 | sse, true);
    }
    const bool is_standard = opcode == 0xae && (variant == 4 || variant == 6),
               is_compact = opcode == 0xc7 && variant == 4;
    if (instruction.selector != Instruction::None || (!is_standard && !is_compact))
        return unknown_store;
    const uint64_t wanted = execution.processor.general[Rax] & execution.vectors.layout.enabled;
    execution.vectors.take_image(wanted);
    return is_standard ? save_standard(execution, wanted) : save_compact(execution, wanted);
}

} // namespace nagi::arch
