#include "comm/llc/protocol/liveness.h"

namespace nagi::llc {
namespace {

constexpr unsigned ticks_between_pings = 10;
constexpr size_t pings_at_once = 32;

} // namespace

void Liveness::watch_next_rank()
{
    for (int distance = 1; distance < post_.size(); ++distance) {
        watched_ = &post_.peer((post_.rank() + distance) % post_.size());
        if (!watched_->error)
            return;
    }
}

void Liveness::tick()
{
    for (const auto& peer : post_.peers())
        if (peer->neighbour && !peer->fate)
            check_neighbour(*peer);
        else if (peer->error && peer->moves == 0)
            Post::release(*peer);
    if (Network* const network = post_.network())
        check_remotes(*network);
}

void Liveness::check_remotes(Network& network)
{
    const auto& peers = post_.peers();
    network.tick();
    if (++ticks_ % ticks_between_pings != 0)
        return;
    for (const auto& peer : peers)
        if (network.has_failed() && peer->remote)
            post_.condemn(*peer, -EIO, "an adapter of this node has failed");
    if (watched_)
        ping(*watched_);
    for (size_t count = 0; count < std::min(pings_at_once, peers.size()); ++count)
        ping(*peers[next_pinged_++ % peers.size()]);
}

void Liveness::check_neighbour(Peer& peer)
{
    if (!peer.neighbour->lobby().is_open())
        post_.condemn(peer, -EPIPE, "its process has ended, or has closed the context");
    else if (peer.neighbour->has_turned_away())
        post_.condemn(peer, -EPIPE, "it has given up this context, after an error of its own");
}

// The peer's adapter acknowledges it, so a process that is only stopped does not count as dead.
void Liveness::ping(Peer& peer)
{
    if (peer.remote && peer.remote->is_drained())
        post_.try_send(peer, {{Kind::Ping}});
}

void Liveness::read_obituary(int rank)
{
    // Of a neighbour, the next tick tells the truth.
    if (Peer& peer = post_.peer(rank); peer.remote)
        post_.condemn(peer, -EPIPE, "another rank found that it has died");
}

bool Liveness::has_died(const Peer& peer, bool has_visited) const
{
    const bool would_say_goodbye =
        post_.is_job() || has_visited || (peer.remote && peer.remote->has_called());
    return !leaving_ && !peer.said_goodbye && would_say_goodbye;
}

// Each rank tells those at a power of two beyond it, which leaves many ways round other dead ones.
void Liveness::mourn(const Peer& peer)
{
    if (!post_.is_job())
        return;
    if (watched_ == &peer)
        watch_next_rank();
    if (peer.error != -EPIPE)
        return;
    const Header obituary{.kind = Kind::Obituary, .word = static_cast<uint64_t>(peer.number)};
    for (int64_t distance = 1; distance < post_.size(); distance *= 2)
        post_.send(post_.peer(static_cast<int>((post_.rank() + distance) % post_.size())), {obituary});
    if (watched_)
        post_.send(*watched_, {obituary});
}

void Liveness::say_goodbye()
{
    for (const auto& peer : post_.peers())
        if (peer->remote && !peer->fate && !peer->remote->is_connected())
            peer->remote->wave_goodbye();
        else if (peer->remote || peer->writer)
            post_.send(*peer, {{Kind::Goodbye}});
}

} // namespace nagi::llc
