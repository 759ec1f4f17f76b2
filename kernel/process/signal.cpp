#include "kernel/process/signal.h"

#include <asm/unistd.h>

#include "kernel/mm/layout.h"

namespace nagi {
namespace {

void raise(Thread& self, FaultSignal fault, bool pass_over_handler)
{
    nagi_signal signal{};
    signal.info[0] = fault.number | static_cast<uint64_t>(fault.error) << 32;
    signal.info[1] = fault.code;
    signal.info[2] = raw(fault.address);
    std::ranges::copy(fault.details, &signal.info[3]);
    std::ignore = self.raise_signal(signal, pass_over_handler);
}

Result<void> dump_core(Thread& self)
{
    std::ignore = layout::for_each_mapped_piece(self.space(), all_addresses, [&](const Piece& piece) {
        return piece.backing->show_in_core_file(self, piece);
    });
    return self.ask(NAGI_DUMP_CORE).error();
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
        raise_fault(self, {SIGBUS, BUS_MCEERR_AR, address, {std::countr_zero(page_size)}});
}

void raise_bad_memory(Thread& self, PhysAddr address)
{
    const auto touched = self.space().pages.share()->address_of(align_down(address));
    if (self.ask(NAGI_REPORT_BAD_PAGE, {raw(address)}))
        raise_memory_fault(self, Errno::BadMemory, touched.value_or(UserAddr{}));
}

Result<void> fetch_signal(Thread& self)
{
    const long verdict = TRY(self.take_signal(self.signal));
    return verdict == NAGI_SIGNAL_DUMP ? dump_core(self) : Result<void>();
}

// To the proxy, a forwarded rt_sigreturn is the mask alone.
Result<void> set_signal_mask(Thread& self, uint64_t mask)
{
    return self.ask(NAGI_FORWARD, {mask}, __NR_rt_sigreturn).error();
}

void deliver_signal(Thread& self)
{
    if (!self.signal && (!fetch_signal(self) || !self.signal))
        return;
    const nagi_signal signal = *std::exchange(self.signal, std::nullopt);
    self.request_work();
    restart_sequence(self);
    if (arch::push_signal_frame(self.context, signal, self.alternate_stack))
        self.alternate_stack.handler_entered();
    else if (set_signal_mask(self, signal.old_mask)) // The handler's mask must not outlast the attempt.
        raise(self, {SIGSEGV, SI_KERNEL}, static_cast<int>(signal.info[0]) == SIGSEGV);
}

} // namespace nagi
