// The memory that the machine and the LWK take before there is an allocator.
#pragma once

#include <cstring>

#include "kernel/hal/log.h"

namespace nagi {

// Zeroed, contiguous and never given back. It comes from the node if that has any.
inline PhysAddr take_boot_memory(size_t size, unsigned node = 0)
{
    // Taking from where we last did keeps this constant-time however many chunks there are.
    static nagi_chunk* recent;
    size = align_up(size);
    const auto has_room = [size](const nagi_chunk& chunk) { return chunk.size - chunk.used >= size; };
    const auto suits = [&](const nagi_chunk& chunk) { return has_room(chunk) && chunk.node == node; };
    if (!recent || !suits(*recent)) {
        const auto all = chunks();
        auto found = std::find_if(all.begin(), all.end(), suits);
        if (found == all.end())
            found = std::find_if(all.begin(), all.end(), has_room);
        if (found == all.end())
            panic("the partition has too little memory to boot");
        recent = &*found;
    }
    const PhysAddr taken{recent->start + recent->used};
    recent->used += size;
    std::memset(direct(taken), 0, size);
    return taken;
}

} // namespace nagi
