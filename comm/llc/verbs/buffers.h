#pragma once

#include <list>

#include "base/list.h"
#include "comm/llc/support/system.h"
#include "comm/llc/verbs/pins.h"
#include "comm/llc/wire/packet.h"

namespace nagi::llc {

// Room for one packet, in registered memory.
struct Buffer {
    Link<Buffer> link;
    const Pin* pin;
    alignas(64) std::byte bytes[max_packet];

    // For the first adapter.
    ibv_sge part(size_t size) const
    {
        return {address_of(bytes), static_cast<uint32_t>(size), pin->local_key(0)};
    }
};

using BufferList = List<Buffer, &Buffer::link>;

// They grow with the number of packets that are under way at once.
class Buffers {
public:
    explicit Buffers(Pins& pins) : pins_(pins) {}

    // Null if no more memory can be registered.
    Buffer* take()
    {
        if (free_.empty())
            grow();
        return free_.pop_front();
    }

    void give(Buffer& buffer) { free_.push_front(buffer); }

private:
    using Slab = std::array<Buffer, 32>;

    void grow()
    {
        Mapped<Slab> slab = map_object<Slab>(MAP_PRIVATE | MAP_ANONYMOUS);
        std::shared_ptr<Pin> pin = pins_.for_buffers(range_of(slab.get(), sizeof(Slab)));
        if (!pin)
            return;
        for (Buffer& buffer : *slabs_.emplace_back(std::move(slab), pin).first) {
            buffer.pin = pin.get();
            give(buffer);
        }
    }

    Pins& pins_;
    std::list<std::pair<Mapped<Slab>, std::shared_ptr<Pin>>> slabs_;
    BufferList free_;
};

} // namespace nagi::llc
