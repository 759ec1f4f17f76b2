#include "kernel/process/peers.h"

namespace nagi {

Result<AddressSpace::Held> find_peer(Thread& self, int pid)
{
    Program& program = self.program();
    const auto known = program.peers.lock()->serial_of(pid);
    if (known == PeerCache::not_here)
        return Errno::Remote;
    if (auto peer = known ? AddressSpace::with_serial(*known) : nullptr)
        return peer;
    const uint64_t epoch = PeerCache::epoch();
    uint64_t serial = PeerCache::not_here;
    const bool names_process = TRY(self.find_peer(pid, serial)) != 0;
    auto peer = AddressSpace::with_serial(serial);
    if (!peer || (names_process && !Program::of(*peer).has_borrowers()))
        program.peers.lock()->remember(pid, serial, epoch);
    if (peer)
        return peer;
    return Errno::Remote;
}

} // namespace nagi
