#pragma once

#include "comm/llc/core/post.h"

struct llc_region {
    uint16_t slot = 0;
    std::optional<nagi::llc::Watch> watch;
    std::shared_ptr<nagi::llc::Pin> pin;
};

namespace nagi::llc {

using Region = llc_region;

// The memory that a context has registered, and its service to peers that cannot reach it themselves.
class Regions {
public:
    explicit Regions(Post& post) : post_(post) {}

    Region& add(Range range, unsigned flags, Key& key);
    void remove(Region& region);

    // Write, Read or Atomic.
    void serve(Peer& peer, const Header& header, Bytes bytes);

private:
    Post& post_;
    std::vector<std::unique_ptr<Region>> by_slot_;
    std::vector<uint16_t> free_slots_;
};

// Returns what the word held.
uint64_t apply(const AtomicOperation& operation, uint64_t& word);

} // namespace nagi::llc
