#include "kernel/process/signal.h"

#include <cstring>

#include "kernel/mm/layout.h"
#include "kernel/process/lookup.h"

namespace nagi {
namespace {

nagi_signal describe(const FaultSignal& fault)
{
    return {{fault.number | static_cast<uint64_t>(fault.error) << 32, static_cast<uint32_t>(fault.code),
             raw(fault.address), fault.details[0], fault.details[1]},
            0,
            0};
}

Result<void> die_of(Thread& self, const nagi_signal& signal)
{
    const SignalSet mask = self.signal_mask();
    self.set_signal_mask(all_signals);
    const utility::KeptHere for_the_dump(self);
    for_the_dump.await_registers();
    std::ignore = layout::for_each_mapped_piece(self.space(), all_addresses, [&](const Piece& piece) {
        return piece.backing->show_in_core_file(self, piece);
    });
    TRY(self.give_signal(NAGI_DIE_OF, signal));
    self.set_signal_mask(mask);
    return {};
}

SignalSet mask_met_by(const Thread& self, const nagi_signal& signal)
{
    return signal.has_temporary_mask ? signal.temporary_mask : self.signal_mask();
}

// The handler's mask holds from here on, since writing its frame may take requests.
void accept(Thread& self, const nagi_signal& signal, const SignalAction& action)
{
    Delivery& delivery = self.signal.emplace();
    std::memcpy(&delivery.info, signal.info, sizeof delivery.info);
    delivery.action = action;
    if (!(action.flags & SignalAction::has_restorer))
        delivery.action.restorer = self.program().default_restorer;
    delivery.old_mask = self.signal_mask();
    self.set_signal_mask(mask_met_by(self, signal) | action.mask |
                         (action.flags & SA_NODEFER ? 0 : signal_bit(number_of(signal))));
}

// If the action or the mask has changed on its way, it is as if the signal had come a moment later.
Result<void> act_on(Thread& self, const nagi_signal& signal)
{
    const int number = number_of(signal);
    if (!is_signal(number) || (mask_met_by(self, signal) & signal_bit(number)))
        return self.give_signal(NAGI_PUT_BACK, signal);
    const SignalAction action = TRY(self.actions->use(self, number));
    if (action.handler == SignalAction::by_default && dumps_core(number))
        return die_of(self, signal);
    if (!action.has_handler())
        return self.give_signal(NAGI_PUT_BACK, signal);
    accept(self, signal, action);
    return {};
}

// The tracer may drop the signal, so what makes a fault deadly must outlast it, as on Linux.
[[gnu::noinline]] Result<void> show_fault(Thread& self, const nagi_signal& signal)
{
    const int number = number_of(signal);
    SignalAction action = self.actions->of(number);
    if ((self.signal_mask() & signal_bit(number)) || action.handler == SignalAction::ignored) {
        action.handler = SignalAction::by_default;
        TRY(self.actions->exchange(self, number, action));
        self.set_signal_mask(self.signal_mask() & ~signal_bit(number));
    }
    return self.give_signal(NAGI_SHOW_FAULT, signal);
}

// As on Linux, a fault kills if it is blocked or ignored.
Result<void> take_fault(Thread& self)
{
    const auto [fault, is_fatal] = *std::exchange(self.fault, std::nullopt);
    const nagi_signal signal = describe(fault);
    if (self.is_traced() && !is_fatal) [[unlikely]]
        return show_fault(self, signal);
    const SignalAction action = is_fatal || (self.signal_mask() & signal_bit(fault.number))
                                    ? SignalAction{}
                                    : TRY(self.actions->use(self, fault.number));
    if (!action.has_handler())
        return die_of(self, signal);
    accept(self, signal, action);
    return {};
}

// In Linux's order.
Result<void> take_from_sibling(Thread& self)
{
    constexpr SignalSet of_faults = set_of(std::array{SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE, SIGSYS});
    const SignalSet ready = self.signals_sent() & ~self.signal_mask();
    const int number = std::countr_zero(ready & of_faults ? ready & of_faults : ready) + 1;
    if (ready == 0 || !self.remove_sent_signal(number))
        return {};
    const uint64_t sender = static_cast<uint32_t>(self.pid()) | uint64_t{self.ids().user[0]} << 32;
    return act_on(self, describe({number, SI_TKILL, UserAddr{sender}}));
}

Result<void> take_from_linux(Thread& self)
{
    const auto signal = TRY(self.take_signal());
    return signal ? act_on(self, *signal) : Result<void>();
}

Result<void> take_next(Thread& self)
{
    return self.needs_attention() ? take_from_linux(self) : take_from_sibling(self);
}

[[gnu::noinline]] Result<void> take_all_in_flight(Thread& self)
{
    do {
        TRY(self.has_signal_to_fetch() ? fetch_signal(self) : take_from_linux(self));
    } while (!self.signal && self.has_signal_to_fetch());
    return self.signal ? Errno::Restart : Errno::None;
}

void raise(Thread& self, FaultSignal fault, bool is_fatal)
{
    self.fault = {fault, is_fatal};
    self.request_work();
}

void enter_handler(Thread& self, const Delivery& signal)
{
    leave_sequence(self);
    if (arch::push_signal_frame(self.context, signal, self.alternate_stack)) {
        if (self.is_traced()) [[unlikely]]
            tracer::end_step(self, SIGTRAP);
        return self.alternate_stack.handler_entered();
    }
    self.set_signal_mask(signal.old_mask); // The handler's mask must not outlast the attempt.
    raise(self, {SIGSEGV, SI_KERNEL}, static_cast<int>(signal.info[0]) == SIGSEGV);
}

} // namespace

void raise_fault(Thread& self, FaultSignal fault) { raise(self, fault, false); }
void raise_fatal_fault(Thread& self, FaultSignal fault) { raise(self, fault, true); }

void raise_memory_fault(Thread& self, Errno error, UserAddr address)
{
    if (error == Errno::Fault || error == Errno::Denied)
        raise_fault(self, {SIGSEGV, error == Errno::Fault ? SEGV_MAPERR : SEGV_ACCERR, address});
    else if (error == Errno::KeyDenied)
        raise_fault(self, {SIGSEGV, SEGV_PKUERR, address, {0, self.space().key_at(address).value_or(0)}});
    else if (error == Errno::Io)
        raise_fault(self, {SIGBUS, BUS_ADRERR, address});
    else if (error == Errno::BadMemory)
        raise_fault(self, {SIGBUS, BUS_MCEERR_AR, address, {page_shift}});
}

void raise_bad_memory(Thread& self, PhysAddr address)
{
    const auto touched = self.space().pages.share()->address_of(align_down(address), Pages::Mirrored::Counts);
    if (self.ask(NAGI_REPORT_BAD_PAGE, {raw(address)}))
        raise_memory_fault(self, Errno::BadMemory, touched.value_or(UserAddr{}));
}

Result<void> fetch_signal(Thread& self)
{
    self.request_work();
    TRY(take_next(self));
    return self.context.is_steered() ? Errno::Restart : Errno::None;
}

Result<void> take_signals_in_flight(Thread& self, SignalSet concerned)
{
    const SignalSet pending = self.maybe_pending_in_linux() | self.signals_sent();
    if (self.needs_attention() || (concerned & pending & ~self.signal_mask())) [[unlikely]]
        return take_all_in_flight(self);
    return {};
}

Errno restart_if_asked(const Thread& self)
{
    return self.signal && !(self.signal->action.flags & SA_RESTART) ? Errno::Interrupted : Errno::Restart;
}

// To send one that stops or continues a process has effects of its own. The receiver takes the sender's ids
// for granted.
bool send_to_sibling(Thread& self, int tid, int number)
{
    constexpr SignalSet of_job_control = set_of(std::array{SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU});
    bool is_sent = false;
    if (tid <= 0 || !is_signal(number) || (signal_bit(number) & of_job_control) || !self.ids().are_known ||
        !self.actions->of(number).has_handler())
        return false;
    const Core::LateWakeUps late;
    with_thread_of_job(self, tid, [&](Thread& thread) {
        is_sent = self.has_sibling(thread) && thread.tid() == tid && thread.ids().are_known &&
                  thread.ids().user[0] == self.ids().user[0] && thread.try_send_signal(number);
    });
    return is_sent;
}

void deliver_signal(Thread& self)
{
    if (!self.signal)
        std::ignore = self.fault ? take_fault(self) : take_next(self);
    if (self.context.is_steered() && (self.signal || !self.has_signal_to_fetch())) [[unlikely]]
        tracer::obey(self);
    if (self.signal)
        enter_handler(self, *self.signal);
    self.signal.reset();
    if (self.fault || self.has_signal_to_fetch())
        self.request_work();
}

} // namespace nagi
