// Linux's end of the channels. This folder stands for the driver and the proxy, and keeps to ihk/abi/.
#pragma once

#include "kernel/hal/boot.h"
#include "test/machine/hardware/cores.h"

namespace sim {

// A sleeping lock of Linux's, for std::scoped_lock and std::shared_lock.
class Lock {
public:
    void lock()
    {
        spin_until([&] { return holders_ == 0; });
        holders_ = -1;
    }
    void lock_shared()
    {
        spin_until([&] { return holders_ >= 0; });
        holders_++;
    }
    void unlock()
    {
        drain_stores();
        holders_ = 0;
    }
    void unlock_shared() { holders_--; }

private:
    int holders_ = 0;
};

nagi_core_record& record_of(unsigned core);

// Where Linux reads that slot's requests: on a card a reflection, and elsewhere the mailbox itself.
nagi_mailbox& open_near_side(nagi_mailbox& mailbox);

struct Order {
    nagi_command command;
    std::array<uint64_t, 2> args{};
    void* payload = nullptr; // It goes both ways.
    size_t size = 0;
    uint64_t space = 0;
};
long give_order(unsigned core, const Order& order);
void give_order_to_all(const Order& order);

// Makes the core look at that thread's mailbox.
void ring(unsigned core, unsigned slot);

// The actor is woken whenever the LWK rings for that slot.
void listen(unsigned slot, Actor* actor);
void connect();

} // namespace sim
