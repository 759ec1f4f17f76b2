#pragma once

#include <list>

#include "base/list.h"
#include "comm/llc/support/system.h"
#include "comm/llc/verbs/adapter.h"
#include "comm/llc/wire/packet.h"

namespace nagi::llc {

// Room for one packet, in registered memory.
struct Buffer {
    Link<Buffer> link;
    uint32_t key;
    alignas(64) std::byte bytes[max_packet];

    ibv_sge part(size_t size) const { return {address_of(bytes), static_cast<uint32_t>(size), key}; }
};

using BufferList = List<Buffer, &Buffer::link>;

// They grow with the number of packets that are under way at once.
class Buffers {
public:
    explicit Buffers(ibv_pd* domain) : domain_(domain) {}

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
        MemoryRegion region(ibv_reg_mr(domain_, slab.get(), sizeof(Slab), IBV_ACCESS_LOCAL_WRITE));
        if (!region)
            return;
        auto& [buffers, registered] = slabs_.emplace_back(std::move(slab), std::move(region));
        for (Buffer& buffer : *buffers) {
            buffer.key = registered->lkey;
            give(buffer);
        }
    }

    ibv_pd* domain_;
    std::list<std::pair<Mapped<Slab>, MemoryRegion>> slabs_;
    BufferList free_;
};

} // namespace nagi::llc
