#pragma once

#include "comm/llc/core/mover.h"

namespace nagi::llc {

// Puts, gets and atomics that the program asks for.
class OneSided {
public:
    // A part of a peer's region.
    struct Target {
        Peer& peer;
        Key key;
        size_t offset;
    };

    OneSided(Post& post, Mover& mover) : post_(post), mover_(mover) {}

    Request& put(const Target& to, const void* from, size_t size, std::optional<uint64_t> notice);
    Request& get(const Target& from, void* to, size_t size);
    Request& atomic(const Target& target, const AtomicOperation& operation, uint64_t* before);

private:
    Post& post_;
    Mover& mover_;
};

} // namespace nagi::llc
