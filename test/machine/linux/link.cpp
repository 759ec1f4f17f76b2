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
uint64_t used_by_reflections;

template <class T> T* new_reflection()
{

    const nagi_crossing& crossing = nagi::boot_record->crossing;
    const uint64_t used = used_by_reflections += nagi::align_up(sizeof(T), 64);
    if (used > crossing.linux_size)
        fail("there is no room for another reflection");
    return nagi::direct<T>(PhysAddr{crossing.linux_start + crossing.linux_size - used});
}

nagi_channel& near_side_of(unsigned core)
{
    return *nagi::direct<nagi_channel>(PhysAddr{record_of(core).reflection});
}

void empty_ring_of_card(unsigned core)
{
    for (__u32 slot;
         nagi_ring_pop(&near_side_of(core).from_card, &record_of(core).channel.from_card, &slot);) {
        if (Actor* const listener = listeners[slot])
            wake(*listener);
    }
}

void post(unsigned core, const Order& order)
{
    lines[core].for_orders.lock();
    nagi_call& call = record_of(core).channel.call;
    call.command = order.command;
    call.space = order.space;
    call.size = order.size;
    std::ranges::copy(order.args, call.args);
    if (order.payload)
        std::memcpy(call.page, order.payload, order.size);
    nagi::store_release(call.asked, call.asked + 1);
    cores[core].interrupt(Core::FromLinux);
}

long collect(unsigned core, const Order& order)
{
    nagi_call& call = near_side_of(core).call;
    spin_until([&] { return nagi::load_acquire(call.answered) == record_of(core).channel.call.asked; });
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

nagi_mailbox& open_near_side(nagi_mailbox& mailbox)
{
    static std::map<unsigned, nagi_mailbox*> reflections;
    if (!nagi::is_on_card())
        return mailbox;
    nagi_mailbox*& near = reflections[mailbox.slot];
    near = near ? near : new_reflection<nagi_mailbox>();
    *near = mailbox;
    near->signals_sent = 0;
    nagi::store_release(mailbox.crossing.reflection, raw(nagi::physical(near)));
    return *near;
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
            return nagi_ring_push(&near_side_of(core).to_lwk, &record_of(core).channel.to_lwk, slot);
        });
    }
    cores[core].interrupt(Core::FromLinux);
}

void listen(unsigned slot, Actor* actor) { listeners[slot] = actor; }

void connect()
{
    for (unsigned core = 0; core < cores.size() && nagi::is_on_card(); core++)
        record_of(core).reflection = raw(nagi::physical(new_reflection<nagi_channel>()));
    on_doorbell = [](unsigned core) {
        std::array<__u32, NAGI_BELL_CELLS> slots;
        auto* const bell = nagi::direct<nagi_bell>(PhysAddr{record_of(core).bell});
        const std::scoped_lock one_handler(for_bell);
        empty_ring_of_card(core);
        for (const __u32 slot : std::span(slots).first(nagi_bell_take(bell, slots.data()))) {
            if (Actor* const listener = listeners[slot])
                wake(*listener);
        }
    };
}

} // namespace sim
