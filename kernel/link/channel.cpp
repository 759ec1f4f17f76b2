#include "kernel/link/channel.h"

#include "kernel/link/linked_task.h"
#include "kernel/link/slots.h"

namespace nagi::channel {

[[gnu::noinline]] void serve_wake_ups(nagi_ring& ring)
{
    for (__u32 slot; nagi_ring_pop(&ring, &ring, &slot);) {
        slots::with_task(slot, [](LinkedTask& task) {
            if (task.needs_attention() || task.is_dismissed())
                task.poke();
            else
                task.wake();
        });
    }
}

[[gnu::noinline]] void serve_order(nagi_call& call, Execute execute)
{
    const Order order{call.command,
                      call.space,
                      {call.args[0], call.args[1]},
                      call.payload,
                      std::as_writable_bytes(std::span(call.page))};
    call.result = to_linux(execute(order).error());
    store_release(call.answered, call.asked);
}

void ring_doorbell(Cpu& core, unsigned slot)
{
    // Linux empties the bell in its interrupt handler, which waits for nothing of ours.
    while (!nagi_bell_put(direct<nagi_bell>(PhysAddr{core.record().bell}), core.index(), slot)) {
        core.show_progress();
        spin_once();
    }
    core.counters().doorbells++;
    arch::interrupt_linux(core.record());
}

void wipe(Cpu& core) { arch::zero_pages(core.record().channel.call.page, page_size); }

} // namespace nagi::channel
