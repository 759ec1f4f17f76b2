#include "kernel/link/channel.h"

#include <cstring>

#include "kernel/link/linked_task.h"
#include "kernel/link/slots.h"

namespace nagi::channel {

namespace {

nagi_channel& reflection_of(const Cpu& core)
{
    return *direct<nagi_channel>(PhysAddr{core.record().reflection});
}

bool put_in_bell(Cpu& core, unsigned slot)
{
    nagi_core_record& record = core.record();
    return is_on_card() ? nagi_ring_push(&record.channel.from_card, &reflection_of(core).from_card, slot)
                        : nagi_bell_put(direct<nagi_bell>(PhysAddr{record.bell}), core.index(), slot);
}

} // namespace

[[gnu::noinline]] void serve_wake_ups(Cpu& core)
{
    for (__u32 slot; nagi_ring_pop(&core.record().channel.to_lwk, &reflection_of(core).to_lwk, &slot);) {
        slots::with_task(slot, [](LinkedTask& task) {
            if (task.needs_attention() || task.is_dismissed())
                task.poke();
            else
                task.wake();
        });
    }
}

[[gnu::noinline]] void serve_order(Cpu& core, Execute execute)
{
    nagi_call &call = core.record().channel.call, &answer = reflection_of(core).call;
    const Order order{call.command,
                      call.space,
                      {call.args[0], call.args[1]},
                      call.payload,
                      std::as_writable_bytes(std::span(call.page).first<page_size>())};
    const uint32_t number = call.asked;
    answer.result = to_linux(execute(order).error());
    if (&answer != &call) {
        std::memcpy(answer.page, call.page, call.size);
        call.answered = number;
    }
    store_release(answer.answered, number);
}

void ring_doorbell(Cpu& core, unsigned slot)
{
    // Linux empties the bell in its interrupt handler, which waits for nothing of ours.
    while (!put_in_bell(core, slot)) {
        core.show_progress();
        spin_once();
    }
    core.counters().doorbells++;
    arch::interrupt_linux(core.record());
}

void wipe(Cpu& core) { arch::zero_pages(core.record().channel.call.page, page_size); }

} // namespace nagi::channel
