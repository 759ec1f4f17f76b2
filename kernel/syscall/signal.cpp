#include "kernel/process/signal.h"

#include "kernel/process/wait.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

Result<SignalAction> change_action(Thread& self, int number, const SignalAction& wanted)
{
    if (!is_signal(number) || !(blockable_signals & signal_bit(number)))
        return Errno::Invalid;
    TRY(take_signals_in_flight(self, signal_bit(number)));
    std::optional<utility::KeptHere> kept;
    if (wanted.handler == SignalAction::ignored && (utility_signals & signal_bit(number)))
        kept.emplace(self);
    const SignalAction old = TRY(self.actions->exchange(self, number, wanted));
    if (old.has_handler() && wanted.discards(number)) {
        self.program().for_each_thread([&](Thread& thread) {
            if (thread.actions == self.actions)
                thread.remove_sent_signal(number);
        });
    }
    return old;
}

} // namespace

Result<long> sys_rt_sigaction(Thread& self, int number, UserPtr<const SignalAction> wanted,
                              UserPtr<SignalAction> old, size_t mask_size)
{
    if (mask_size != sizeof(SignalSet) || (!wanted && !is_signal(number)))
        return Errno::Invalid;
    TRY(old.write_if_given(wanted ? TRY(change_action(self, number, TRY(wanted.read())))
                                  : self.actions->of(number)));
    return 0;
}

[[gnu::flatten]] Result<long> sys_rt_sigprocmask(Thread& self, int how, UserPtr<const SignalSet> wanted,
                                                 UserPtr<SignalSet> old, size_t mask_size)
{
    const SignalSet before = self.signal_mask();
    if (mask_size != sizeof before)
        return Errno::Invalid;
    if (wanted) {
        const SignalSet set = TRY(wanted.read());
        if (!is_way_to_change_mask(how))
            return Errno::Invalid;
        const SignalSet after = changed_mask(before, how, set);
        if (after != before)
            TRY(block_signals(self, after));
    }
    TRY(old.write_if_given(before));
    return 0;
}

Result<long> sys_pause(Thread& self)
{
    return wait_until(self, {}, [] { return false; }).error();
}

Result<long> sys_rt_sigsuspend(Thread& self, UserPtr<const SignalSet> mask, size_t mask_size)
{
    const SignalSet before = self.signal_mask();
    if (mask_size != sizeof before)
        return Errno::Invalid;
    TRY(block_signals(self, TRY(mask.read())));
    const Result<long> outcome = sys_pause(self);
    if (self.signal)
        self.signal->old_mask = before;
    return outcome;
}

Result<long> sys_tkill(Thread& self, int tid, int number)
{
    return send_to_sibling(self, tid, number) ? 0 : forward(self);
}

Result<long> sys_tgkill(Thread& self, int pid, int tid, int number)
{
    return pid == self.pid() ? sys_tkill(self, tid, number) : forward(self);
}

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
        self.set_signal_mask(saved.mask);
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
