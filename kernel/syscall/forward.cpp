#include "kernel/syscall/handlers.h"

namespace nagi {

Result<long> forward_with(Thread& self, const Arguments& arguments)
{
    return self.ask(NAGI_FORWARD, arguments, self.registers().call_number());
}

Result<long> forward(Thread& self) { return forward_with(self, self.registers().arguments()); }

Result<long> forward_read(Thread& self)
{
    const long size = TRY(forward(self));
    Core::current().counters().bytes_read += size;
    return size;
}

Result<long> forward_write(Thread& self)
{
    const long size = TRY(forward(self));
    Core::current().counters().bytes_written += size;
    return size;
}

Result<long> forward_credentials(Thread& self)
{
    const long result = TRY(forward(self));
    PeerCache::forget_everywhere();
    return result;
}

} // namespace nagi
