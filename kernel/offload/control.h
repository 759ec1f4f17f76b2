// The LWK's end of a core's control channel.
#pragma once

#include "base/atomic.h"
#include "ihk/abi/channel.h"

namespace nagi {

void serve_wake_ups(nagi_ring& ring);
void serve_call(nagi_call& call);

// Nothing here sleeps or waits for Linux, so Linux may wait for it with any lock held.
inline void serve_channel(nagi_channel& channel)
{
    if (load_acquire(channel.to_lwk.produced) != channel.to_lwk.consumed)
        serve_wake_ups(channel.to_lwk);
    if (load_acquire(channel.call.asked) != channel.call.answered)
        serve_call(channel.call);
}

} // namespace nagi
