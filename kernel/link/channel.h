// The LWK's end of a core's channel: the two rings, and the slot for the driver's orders.
#pragma once

#include <span>

#include "base/result.h"
#include "kernel/cpu/cpu.h"

namespace nagi::channel {

// See enum nagi_command. The answer goes where the payload, or else the page, came.
struct Order {
    uint32_t command;
    uint64_t space;
    std::array<uint64_t, 2> args;
    nagi_payload& payload;
    std::span<std::byte, page_size> page;
};

// It must neither sleep nor wait for Linux, so that Linux may wait for it with any lock held.
using Execute = Result<void> (*)(const Order&);

void serve_wake_ups(Cpu& core);
void serve_order(Cpu& core, Execute execute);

inline void serve(Cpu& core, Execute execute)
{
    nagi_channel& channel = core.record().channel;
    if (nagi_ring_has_entry(&channel.to_lwk))
        serve_wake_ups(core);
    if (load_acquire(channel.call.asked) != channel.call.answered)
        serve_order(core, execute);
}

// Makes Linux look at the mailbox of that slot.
void ring_doorbell(Cpu& core, unsigned slot);

// Zeroes what earlier orders have carried.
void wipe(Cpu& core);

} // namespace nagi::channel
