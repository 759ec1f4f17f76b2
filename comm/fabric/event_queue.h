#pragma once

#include <rdma/fi_eq.h>

#include <deque>
#include <mutex>
#include <vector>

#include "comm/fabric/fabric.h"

namespace nagi::fabric {

// The provider has no events of its own, so this holds only what the program writes.
class EventQueue : public Object<EventQueue, fid_eq, FI_CLASS_EQ> {
public:
    EventQueue(Fabric& fabric, const fi_eq_attr& attributes);
    ~EventQueue();

    void control(int command, void* argument);
    bool is_empty();
    int write(uint32_t kind, const void* from, size_t size);
    int read(uint32_t* kind, void* to, size_t room, uint64_t flags);
    int wait_and_read(uint32_t* kind, void* to, size_t room, int milliseconds, uint64_t flags);

private:
    struct Event {
        uint32_t kind;
        std::vector<char> bytes;
    };

    Use<Fabric> fabric_;
    int filled_ = -1; // An eventfd that counts the events, unless nobody may wait
    std::mutex lock_;
    std::deque<Event> events_;
};

} // namespace nagi::fabric
