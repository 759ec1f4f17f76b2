#pragma once

#include "comm/llc/core/post.h"

namespace nagi::llc {

// Finds out which peers have gone. A context checks only those that it uses. So that every death in a job
// is seen, each rank also watches the next one, and spreads the news.
class Liveness {
public:
    explicit Liveness(Post& post) : post_(post) {}

    void watch_next_rank();
    // Every Network::tick_length.
    void tick();

    void read_obituary(int rank);
    // Whether the peer, which has been given up, left without a goodbye and may be missed.
    bool has_died(const Peer& peer, bool has_visited) const;
    void mourn(const Peer& peer);

    // From now on, peers may leave.
    void begin_leaving() { leaving_ = true; }
    void say_goodbye();

private:
    void check_neighbour(Peer& peer);
    void check_remotes(Network& network);
    void ping(Peer& peer);

    Post& post_;
    Peer* watched_ = nullptr;
    size_t next_pinged_ = 0;
    unsigned ticks_ = 0;
    bool leaving_ = false;
};

} // namespace nagi::llc
