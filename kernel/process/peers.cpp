#include "kernel/process/peers.h"

#include "kernel/offload/offload.h"

namespace nagi {

Result<AddressSpace::Held> find_peer(Thread& self, int pid)
{
    AddressSpace& space = self.space();
    const auto known = space.peers.lock()->serial_of(pid);
    if (auto peer = known ? AddressSpace::with_serial(*known) : nullptr)
        return peer;
    if (known == PeerCache::not_here)
        return Errno::Remote;
    const uint64_t epoch = PeerCache::epoch();
    self.mailbox.payload.peer.space_serial = PeerCache::not_here;
    const bool names_process = TRY(offload::ask(self, NAGI_FIND_PEER, {static_cast<uint64_t>(pid)})) != 0;
    const uint64_t serial = self.mailbox.payload.peer.space_serial;
    auto peer = AddressSpace::with_serial(serial);
    if (!peer || (names_process && !peer->has_guests()))
        space.peers.lock()->remember(pid, serial, epoch);
    if (peer)
        return peer;
    return Errno::Remote;
}

} // namespace nagi
