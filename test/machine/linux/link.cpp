#include "test/machine/linux/link.h"

#include <cstring>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <span>

#include "base/atomic.h"

namespace sim {
namespace {

struct Line {
    Lock for_orders, for_ring;
};

std::map<unsigned, Line> lines;
std::map<unsigned, Actor*> listeners;
Lock for_all_cores, for_bell;

void post(unsigned core, const Order& order)
{
    lines[core].for_orders.lock();
    nagi_call& call = record_of(core).channel.call;
    call.command = order.command;
    call.space = order.space;
    std::ranges::copy(order.args, call.args);
    if (order.payload)
        std::memcpy(call.page, order.payload, order.size);
    nagi::store_release(call.asked, call.asked + 1);
    cores[core].interrupt(Core::FromLinux);
}

long collect(unsigned core, const Order& order)
{
    nagi_call& call = record_of(core).channel.call;
    spin_until([&] { return nagi::load_acquire(call.answered) == call.asked; });
    if (order.payload)
        std::memcpy(order.payload, call.page, order.size);
    const long result = call.result;
    lines[core].for_orders.unlock();
    return result;
}

} // namespace

nagi_core_record& record_of(unsigned core)
{
    return *nagi::direct<nagi_core_record>(PhysAddr{nagi::boot_record->cores[core]});
}

long give_order(unsigned core, const Order& order)
{
    const std::shared_lock not_beside_all(for_all_cores);
    post(core, order);
    return collect(core, order);
}

void give_order_to_all(const Order& order)
{
    const std::scoped_lock alone(for_all_cores);
    for (unsigned core = 0; core < cores.size(); core++)
        post(core, order);
    for (unsigned core = 0; core < cores.size(); core++)
        collect(core, order);
}

void ring(unsigned core, unsigned slot)
{
    {
        const std::scoped_lock held(lines[core].for_ring);
        spin_until([&] {
            return nagi_ring_push(&record_of(core).channel.to_lwk, &record_of(core).channel.to_lwk, slot);
        });
    }
    cores[core].interrupt(Core::FromLinux);
}

void listen(unsigned slot, Actor* actor) { listeners[slot] = actor; }

void connect()
{
    on_doorbell = [](unsigned core) {
        std::array<__u32, NAGI_BELL_CELLS> slots;
        auto* const bell = nagi::direct<nagi_bell>(PhysAddr{record_of(core).bell});
        const std::scoped_lock one_handler(for_bell);
        for (const __u32 slot : std::span(slots).first(nagi_bell_take(bell, slots.data()))) {
            if (Actor* const listener = listeners[slot])
                wake(*listener);
        }
    };
}

} // namespace sim
