#pragma once

#include <cstddef>

#include "base/list.h"
#include "comm/llc/wire/key.h"

namespace nagi::llc {

// The transports carry these for the layers above, and never look inside.
struct Move;
struct Peer;

enum class Direction : uint8_t { Put, Get };

// One engine's part of a put or a get.
struct Piece {
    Link<Piece> link;
    Move* move;
    const Key* key;
    std::byte* local;
    uint64_t remote;
    size_t size;
    Direction direction;

    // Cuts off the front, and returns it.
    Piece split(size_t most)
    {
        Piece front = *this;
        front.size = size < most ? size : most;
        local += front.size;
        remote += front.size;
        size -= front.size;
        return front;
    }
};

using Pieces = List<Piece, &Piece::link>;

} // namespace nagi::llc
