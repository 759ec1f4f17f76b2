#include "kernel/hal/signals.h"
#include "kernel/hal/user.h"

namespace nagi::arch {
namespace {

struct SignalFrame {
    Registers registers;
    SavedSignalState saved;
};

Result<SignalFrame> read_frame(const Registers& registers)
{
    return UserPtr<const SignalFrame>(registers.stack).read();
}

} // namespace

size_t smallest_signal_stack(bool with_large_vectors) { return with_large_vectors ? 12 << 10 : 2 << 10; }

Result<void> push_signal_frame(Context& context, const Delivery& signal, const SignalStack& alternate)
{
    Registers& registers = context.registers();
    const bool switches = (signal.action.flags & SA_ONSTACK) && alternate.can_enter(registers.stack);
    const UserAddr at = (switches ? alternate.top() : registers.stack) - sizeof(SignalFrame);
    TRY(UserPtr<SignalFrame>(at).write({registers, {signal.old_mask, alternate.as_set()}}));
    registers = {.code = UserAddr{signal.action.handler},
                 .stack = at,
                 .given = {signal.info[0], signal.info[1], signal.info[2]},
                 .enters_handler = true};
    return {};
}

Result<SavedSignalState> peek_signal_frame(const Registers& registers)
{
    return TRY(read_frame(registers)).saved;
}

Result<void> pop_signal_frame(Context& context)
{
    context.registers() = TRY(read_frame(context.registers())).registers;
    return {};
}

bool can_lend_state(const Context& context) { return !context.uses_large_vectors; }

Result<void> lend_state(Context& context, UserAddr place)
{
    return UserPtr<Registers>(place).write(context.registers());
}

Result<void> take_state_back(Context& context, UserAddr place)
{
    context.registers() = TRY(UserPtr<const Registers>(place).read());
    return {};
}

} // namespace nagi::arch
