#pragma once

#include "comm/llc/core/peer.h"

namespace nagi::llc {

// A put or a get, of any size.
struct Move {
    Peer* other = nullptr;
    Direction direction = Direction::Put;
    std::byte* local = nullptr;
    const Key* key = nullptr;
    size_t offset = 0; // From the key's start
    size_t size = 0;

    // The move may be freed in this call, which may come before it has been started in full.
    virtual void moved(int result) = 0;

    std::shared_ptr<Pin> pin;
    bool brings_pin = false; // Or brings none, for lack of one. Otherwise the mover seeks it.

    // The mover's own
    size_t left = 0;
    int failure = 0;
    Buffer* bounce = nullptr;

protected:
    ~Move() = default;
};

} // namespace nagi::llc
