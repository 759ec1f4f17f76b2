#include "kernel/process/signal.h"

#include <asm/unistd.h>

#include "kernel/hal/signals.h"
#include "kernel/syscall/handlers.h"

namespace nagi {

Result<long> sys_sigaltstack(Thread& self, UserPtr<const StackDescription> wanted,
                             UserPtr<StackDescription> old)
{
    const UserAddr pointer = self.registers().stack_pointer();
    const StackDescription before = self.alternate_stack.as_seen_from(pointer);
    if (wanted) {
        const StackDescription stack = TRY(wanted.read());
        const auto held = TRY(self.space().layout.lock(self));
        TRY(self.alternate_stack.set(stack, pointer,
                                     arch::smallest_signal_stack(self.program().large_vectors)));
    }
    TRY(old.write_if_given(before));
    return 0;
}

Result<long> sys_rt_sigreturn(Thread& self)
{
    arch::Registers& registers = self.registers();
    self.request_work();
    if (auto peeked = arch::peek_signal_frame(registers)) {
        const arch::SavedSignalState saved = peeked.take();
        TRY(set_signal_mask(self, saved.mask));
        if (arch::pop_signal_frame(self.context)) {
            std::ignore = self.alternate_stack.set(saved.alternate, registers.stack_pointer(),
                                                   arch::smallest_signal_stack(false));
            return registers.result();
        }
    }
    raise_fault(self, {SIGSEGV, SI_KERNEL});
    return 0;
}

} // namespace nagi
