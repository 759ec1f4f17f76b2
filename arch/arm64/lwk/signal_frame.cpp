#include "kernel/hal/signals.h"

#include <cstring>

#include "arch/arm64/lwk/signal_records.h"
#include "kernel/hal/user.h"

namespace nagi::arch {
namespace {

struct MachineContext {
    uint64_t fault_address;
    std::array<uint64_t, 31> x;
    uint64_t sp, pc, pstate;
    uint64_t padding;
};

// The records follow.
struct UserContext {
    uint64_t flags;
    uint64_t link;
    StackDescription alternate;
    uint64_t mask;
    std::array<uint64_t, 16> unused;
    MachineContext machine;
};

struct SignalFrame {
    std::array<uint64_t, 16> info;
    UserContext context;
};
static_assert(sizeof(SignalFrame) == 592);

// Above the frame, so that a walk of frame pointers passes through it.
struct FrameRecord {
    uint64_t frame_pointer, return_address;
};

constexpr uint64_t forbidden_flags =
    PSR_MODE_MASK | PSR_MODE32_BIT | PSR_D_BIT | PSR_A_BIT | PSR_I_BIT | PSR_F_BIT;

void show_tag_if_asked(SignalFrame& frame, const Delivery& signal, UserAddr tagged)
{
    const auto number = static_cast<int>(signal.info[0]), code = static_cast<int>(signal.info[1]);
    if ((signal.action.flags & SignalAction::exposes_tag_bits) && (number == SIGSEGV || number == SIGBUS) &&
        code > 0 && UserAddr{signal.info[2]} == untagged(tagged))
        frame.info[2] = raw(tagged);
}

template <class Part> Result<Part> read_from_context(const Registers& registers, size_t offset)
{
    return UserPtr<const Part>(registers.stack_pointer() + offsetof(SignalFrame, context) + offset).read();
}

} // namespace

size_t smallest_signal_stack(bool) { return 5120; }

Result<void> push_signal_frame(Context& context, const Delivery& signal, const SignalStack& alternate)
{
    Registers& registers = context.registers();
    const UserAddr interrupted = registers.stack_pointer();
    const bool switches = (signal.action.flags & SA_ONSTACK) && alternate.can_enter(interrupted);
    const UserAddr link = align_down((switches ? alternate.top() : interrupted) - sizeof(FrameRecord), 16);
    const UserAddr at = link - records::size(context) - sizeof(SignalFrame);

    SignalFrame frame{signal.info, {0, 0, alternate.as_set(), signal.old_mask, {}, {}}};
    MachineContext& machine = frame.context.machine;
    const UserAddr tagged{context.last_trap.address};
    show_tag_if_asked(frame, signal, tagged);
    machine.fault_address = raw(untagged(tagged));
    std::memcpy(&machine.x, &registers, offsetof(nagi_registers, syndrome));
    machine.pstate &= NAGI_FLAGS_OF_A_PROGRAM;
    TRY(UserPtr<FrameRecord>(link).write({registers.x[29], registers.x[30]}));
    TRY(UserPtr<SignalFrame>(at).write(frame));
    TRY(records::push(context, at + sizeof frame));

    registers.x[0] = static_cast<uint32_t>(signal.info[0]);
    if (signal.action.flags & SA_SIGINFO) {
        registers.x[1] = raw(at) + offsetof(SignalFrame, info);
        registers.x[2] = raw(at) + offsetof(SignalFrame, context);
    }
    registers.x[29] = raw(link);
    registers.x[30] = signal.action.restorer;
    registers.sp = raw(at);
    registers.pc = signal.action.handler;
    registers.pstate &= ~uint64_t{PSR_BTYPE_MASK | PSR_TCO_BIT};
    if (features.branch_targets) // The handler is entered as if by a call.
        registers.pstate |= PSR_BTYPE_C;
    return {};
}

Result<SavedSignalState> peek_signal_frame(const Registers& registers)
{
    if (!is_aligned(registers.sp, 16))
        return Errno::Fault;
    return SavedSignalState{
        TRY(read_from_context<uint64_t>(registers, offsetof(UserContext, mask))),
        TRY(read_from_context<StackDescription>(registers, offsetof(UserContext, alternate)))};
}

Result<void> pop_signal_frame(Context& context)
{
    Registers& registers = context.registers();
    const UserAddr at = registers.stack_pointer();
    MachineContext machine;
    TRY(UserPtr<const MachineContext>(at + offsetof(SignalFrame, context.machine))
            .read_bytes(&machine, sizeof machine));
    std::memcpy(static_cast<nagi_registers*>(&registers), &machine.x, offsetof(nagi_registers, pstate));
    registers.pstate = machine.pstate & NAGI_FLAGS_OF_A_PROGRAM;
    registers.call = -1; // So that no tracer restarts it.
    if (machine.pstate & forbidden_flags)
        return Errno::Fault;
    return records::pop(context, at + sizeof(SignalFrame));
}

} // namespace nagi::arch
