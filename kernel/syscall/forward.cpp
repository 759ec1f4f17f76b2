#include "kernel/process/signal.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

// The driver makes some of these itself, where Linux does not decide about a restart.
Result<long> transfer(Thread& self)
{
    const Result<long> size = forward(self);
    if (size.error() != Errno::RestartIfAsked) [[likely]]
        return size;
    while (!self.signal && self.has_signal_to_fetch())
        TRY(fetch_signal(self));
    return restart_if_asked(self);
}

} // namespace

Result<long> forward_with(Thread& self, const Arguments& arguments)
{
    return self.ask(NAGI_FORWARD, arguments, self.registers().call_number());
}

Result<long> forward(Thread& self) { return forward_with(self, self.registers().arguments()); }

Result<long> forward_read(Thread& self)
{
    const long size = TRY(transfer(self));
    Core::current().counters().bytes_read += size;
    return size;
}

Result<long> forward_write(Thread& self)
{
    const long size = TRY(transfer(self));
    Core::current().counters().bytes_written += size;
    return size;
}

Result<long> forward_credentials(Thread& self)
{
    const long result = TRY(forward(self));
    self.request_work(); // Another time namespace changes its restrictions.
    PeerCache::forget_everywhere();
    return result;
}

} // namespace nagi
