#include "kernel/hal/signals.h"

#include "kernel/hal/user.h"

namespace nagi::arch {
namespace {

struct MachineContext {
    uint64_t r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, rflags;
    uint16_t cs, gs, fs, ss;
    uint64_t error, vector, old_mask, cr2;
    UserAddr vectors;
    std::array<uint64_t, 8> reserved;
};

struct UserContext {
    uint64_t flags;
    uint64_t link;
    StackDescription alternate;
    MachineContext machine;
    uint64_t mask;
};

struct SignalFrame {
    uint64_t return_address;
    UserContext context;
    std::array<uint64_t, 16> info;
};
static_assert(sizeof(SignalFrame) == 440);

// The last 48 bytes of the legacy area tell programs that more follows. The XSAVE header comes next.
struct VectorDescription {
    uint32_t magic;
    uint32_t extended_size;
    uint64_t features;
    uint32_t size;
    std::array<uint32_t, 7> unused;
};
struct DescriptionAndHeader {
    VectorDescription description;
    std::array<uint64_t, 8> header;
};

constexpr size_t description_offset = 464, red_zone = 128;
constexpr uint32_t first_magic = 0x4650'5853, last_magic = 0x4650'5845;
constexpr uint64_t flags_cleared_for_a_handler = 0x1'0500;

VectorDescription describe_vectors(uint64_t saved)
{
    const size_t size = saved & tile_data ? features.vector_state_size : features.size_without_tiles;
    return {
        first_magic, static_cast<uint32_t>(size + sizeof last_magic), saved, static_cast<uint32_t>(size), {}};
}

Result<void> push_vectors(UserAddr area, const VectorDescription& description, uint32_t keys)
{
    TRY(UserPtr<uint32_t>(area + description.size).write(last_magic));
    TRY(UserPtr<DescriptionAndHeader>(area + description_offset).write({description, {}}));
    if (!is_user_range(area, description.size) || !save_vectors_to_user(area, description.features))
        return Errno::Fault;

    if (features.keys)
        TRY(UserPtr<uint64_t>(area + features.key_rights_offset).write(keys));

    // A handler may edit the legacy area, and expects that to count.
    constexpr uint64_t x87_and_sse = 3;
    const UserPtr<uint64_t> present(area + description_offset + sizeof description);
    return present.write(TRY(present.read()) | x87_and_sse | (description.features & key_state));
}

Result<void> pop_vectors(UserAddr area, const VectorDescription& most)
{
    reset_vectors();
    if (raw(area) == 0) {
        set_key_rights(first_key_rights);
        return {};
    }
    if (!is_user_range(area, most.size))
        return Errno::Fault;
    const auto description = TRY(UserPtr<const VectorDescription>(area + description_offset).read());
    const bool extended = description.magic == first_magic && description.size <= most.size &&
                          TRY(UserPtr<const uint32_t>(area + description.size).read()) == last_magic;
    if (extended ? load_vectors_from_user(area, description.features & most.features)
                 : load_legacy_vectors_from_user(area))
        return {};
    reset_vectors();
    return Errno::Fault;
}

template <class To, class From> void copy_general_registers(To& to, const From& from)
{
    to.rax = from.rax, to.rbx = from.rbx, to.rcx = from.rcx, to.rdx = from.rdx;
    to.rsi = from.rsi, to.rdi = from.rdi, to.rbp = from.rbp, to.rsp = from.rsp;
    to.r8 = from.r8, to.r9 = from.r9, to.r10 = from.r10, to.r11 = from.r11;
    to.r12 = from.r12, to.r13 = from.r13, to.r14 = from.r14, to.r15 = from.r15;
    to.rip = from.rip;
}

void describe_registers(MachineContext& machine, const Registers& registers)
{
    copy_general_registers(machine, registers);
    machine.rflags = registers.rflags;
    machine.cs = user_code;
    machine.ss = user_data;
}

Result<void> take_registers(Registers& registers, const MachineContext& machine)
{
    if ((machine.cs | 3) != user_code || (machine.ss | 3) != user_data)
        return Errno::Fault;
    copy_general_registers(registers, machine);
    registers.rflags =
        (registers.rflags & ~NAGI_FLAGS_OF_A_PROGRAM) | (machine.rflags & NAGI_FLAGS_OF_A_PROGRAM);
    return {};
}

// What follows the vectors in a struct nagi_lent_state.
struct LentRegisters {
    MachineContext machine;
    uint64_t fs_base, gs_base;
};
constexpr size_t lent_registers_offset = offsetof(nagi_lent_state, context);
static_assert(offsetof(LentRegisters, fs_base) == sizeof(nagi_lent_state::context));

// The proxy never asks Linux for AMX's tiles.
VectorDescription describe_lent_vectors() { return describe_vectors(features.vector_state & ~tile_data); }

// The handler's return has popped the return address.
template <class Part> Result<Part> read_from_context(const Registers& registers, size_t offset)
{
    return UserPtr<const Part>(registers.stack_pointer() + offset).read();
}

} // namespace

size_t smallest_signal_stack(bool with_large_vectors)
{
    constexpr size_t usual = 2048, for_alignment = 64 + 16;
    return with_large_vectors
               ? sizeof(SignalFrame) + features.vector_state_size + sizeof last_magic + for_alignment
               : usual;
}

Result<void> push_signal_frame(Context& context, const Delivery& signal, const SignalStack& alternate)
{
    Registers& registers = context.registers();
    const UserAddr interrupted = registers.stack_pointer();
    const bool switches = (signal.action.flags & SA_ONSTACK) && alternate.can_enter(interrupted - red_zone);
    const VectorDescription description = describe_vectors(context.vector_features());
    const UserAddr top = switches ? alternate.top() : interrupted - red_zone;
    const UserAddr vectors = align_down(top - size_t{description.extended_size}, 64);
    const UserAddr at = align_down(vectors - sizeof(SignalFrame), 16) - size_t{8};

    // A return to a non-canonical address would fault in the LWK.
    if (!(signal.action.flags & SignalAction::has_restorer) ||
        UserAddr{signal.action.handler} >= user_limit ||
        ((switches || alternate.is_in_use(interrupted)) && !alternate.holds(at)))
        return Errno::Fault;

    constexpr uint64_t has_vectors_and_stack_segment = 7;
    SignalFrame frame{};
    frame.return_address = signal.action.restorer;
    frame.context.flags = has_vectors_and_stack_segment;
    frame.context.alternate = alternate.as_set();
    frame.context.mask = signal.old_mask;
    MachineContext& machine = frame.context.machine;
    describe_registers(machine, registers);
    machine.error = context.last_trap.error;
    machine.vector = context.last_trap.vector;
    machine.cr2 = context.last_trap.address;
    machine.old_mask = signal.old_mask;
    machine.vectors = vectors;

    // The handler's stack may have a key that the interrupted code must not use.
    const uint32_t keys = key_rights();
    set_key_rights(0);
    const bool is_written =
        push_vectors(vectors, description, keys) &&
        UserPtr<SignalFrame>(at).write_bytes(&frame, offsetof(SignalFrame, info)) &&
        UserPtr<decltype(frame.info)>(at + offsetof(SignalFrame, info)).write(signal.info);
    set_key_rights(is_written ? first_key_rights : keys);
    if (!is_written)
        return Errno::Fault;

    reset_vectors();
    registers.rip = signal.action.handler;
    registers.rsp = raw(at);
    registers.rdi = static_cast<uint32_t>(signal.info[0]);
    registers.rsi = raw(at) + offsetof(SignalFrame, info);
    registers.rdx = raw(at) + offsetof(SignalFrame, context);
    registers.rax = 0;
    registers.rflags &= ~flags_cleared_for_a_handler;
    return {};
}

Result<SavedSignalState> peek_signal_frame(const Registers& registers)
{
    return SavedSignalState{
        TRY(read_from_context<uint64_t>(registers, offsetof(UserContext, mask))),
        TRY(read_from_context<StackDescription>(registers, offsetof(UserContext, alternate)))};
}

Result<void> pop_signal_frame(Context& context)
{
    Registers& registers = context.registers();
    MachineContext machine;
    TRY(UserPtr<const MachineContext>(registers.stack_pointer() + offsetof(UserContext, machine))
            .read_bytes(&machine, sizeof machine));
    TRY(take_registers(registers, machine));
    return pop_vectors(machine.vectors, describe_vectors(context.vector_features()));
}

bool can_lend_state(const Context& context)
{
    uint32_t in_use = 0;
    if (context.vector_features() & tile_data)
        asm volatile("xgetbv" : "=a"(in_use) : "c"(1) : "edx");
    return !(in_use & tile_data);
}

Result<void> lend_state(Context& context, UserAddr place)
{
    const VectorDescription description = describe_lent_vectors();
    if (!is_aligned(place, alignof(nagi_lent_state)) || description.extended_size > lent_registers_offset)
        return Errno::Fault;
    LentRegisters lent{{}, read_thread_pointer(), read_msr(msr::other_gs_base)};
    describe_registers(lent.machine, context.registers());
    TRY(UserPtr<LentRegisters>(place + lent_registers_offset).write_bytes(&lent, sizeof lent));
    return push_vectors(place, description, key_rights());
}

Result<void> take_state_back(Context& context, UserAddr place)
{
    LentRegisters lent;
    TRY(UserPtr<const LentRegisters>(place + lent_registers_offset).read_bytes(&lent, sizeof lent));
    if (UserAddr{lent.fs_base} >= user_limit || UserAddr{lent.gs_base} >= user_limit)
        return Errno::Fault;
    TRY(take_registers(context.registers(), lent.machine));
    context.registers().error = 0; // It is in no call.
    write_msr(msr::fs_base, lent.fs_base);
    write_msr(msr::other_gs_base, lent.gs_base);
    context.set_thread_pointer(lent.fs_base);
    return pop_vectors(place, describe_lent_vectors());
}

} // namespace nagi::arch
