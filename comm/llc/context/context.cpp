#include "comm/llc/context/context.h"

#include <mutex>

using namespace nagi::llc;

Context::llc_context(Settings settings, int rank, bool wants_network)
    : post(std::move(settings), rank, wants_network, *this)
{
}

// Once no neighbour can come in and every peer is given up, all that is under way fails by itself.
Context::~llc_context()
{
    workers_.stop();
    const std::lock_guard guard(post.lock);
    liveness.begin_leaving();
    for (const auto& peer : post.peers()) {
        peer->is_heard = false;
        post.condemn(*peer, -ECANCELED, "this context is closing");
    }
    give_up_condemned();
    while (mover.has_copies())
        mover.copy_as_caller();
}

int Context::leave()
{
    int result = 0;
    if (post.is_job()) {
        const Request& barrier = collectives.barrier();
        liveness.begin_leaving();
        wait(barrier);
        result = barrier.status.result;
    }
    wait_until([&] { return !post.has_backlog(); });
    liveness.say_goodbye();
    wait_until([&] { return has_sent_all(); });
    return result;
}

bool Context::has_sent_all()
{
    const auto is_drained = [](const auto& peer) { return !peer->remote || peer->remote->is_drained(); };
    return !post.has_backlog() && std::all_of(post.peers().begin(), post.peers().end(), is_drained) &&
           (!post.network() || post.network()->has_sent_datagrams());
}

void Context::work()
{
    workers_.note_caller();
    advance();
    if (mover.has_copies())
        mover.copy_as_caller();
}

void Context::serve(bool tick_is_due)
{
    if (Network* const network = post.network()) {
        network->pins().sweep();
        if (tick_is_due)
            transfers.drop_stale_pins();
    }
    if (tick_is_due)
        liveness.tick();
    advance();
}

void Context::read_rings()
{
    for (Peer* const peer : post.visitors())
        for (unsigned left = 64; left > 0 && read_packet<Kind::Eager, Kind::Ready, Kind::Deliver>(*peer);)
            --left;
}

void Context::advance()
{
    if (post.inbox().has_new_rings()) [[unlikely]]
        post.admit_visitors();
    read_rings();
    if (Network* const network = post.network())
        network->poll();
    if (post.has_backlog())
        post.send_backlog();
    if (post.has_condemned()) [[unlikely]]
        give_up_condemned();
    if (collectives.are_running())
        collectives.advance();
}

void Context::give_up_condemned()
{
    while (Peer* const peer = post.next_condemned()) {
        post.admit_visitors();
        const bool has_visited = static_cast<bool>(peer->reader);
        while (has_visited && peer->is_heard && read_packet(*peer)) {
        }
        post.give_up(*peer);
        const bool has_died = liveness.has_died(*peer, has_visited);
        messages.lose(*peer, has_died);
        transfers.lose(*peer);
        if (has_died)
            liveness.mourn(*peer);
    }
}

Remote* Context::remote_at(const Address& address)
{
    Peer& peer = post.peer_at(address);
    return peer.fate ? nullptr : peer.remote.get();
}

void Context::arrived(Peer& peer, Header header, Bytes bytes)
{
    if (peer.is_heard && header.kind != Kind::Ping)
        carefully(peer, [&] { dispatch(peer, header, bytes); });
}

void Context::stop_hearing(Peer& peer, const std::exception& error)
{
    peer.is_heard = false;
    const auto* const known = dynamic_cast<const Error*>(&error);
    post.condemn(peer, known ? known->result() : -ENOMEM, error.what());
}

void Context::dispatch(Peer& peer, const Header& header, Bytes bytes)
{
    switch (header.kind) {
    case Kind::Eager:
    case Kind::Offer:
        return messages.arrived(peer, header, bytes);
    case Kind::Confirm: {
        const auto eager = take<Header>(bytes);
        messages.arrived(peer, eager, bytes);
        return post.answer(peer, header.word, 0);
    }
    case Kind::Assist:
        return messages.rendezvous().assist(peer, header.word, take<Assistance>(bytes));
    case Kind::Write:
    case Kind::Read:
    case Kind::Atomic:
        return regions.serve(peer, header, bytes);
    case Kind::Answer:
        return Post::take_answer(peer, header, bytes);
    case Kind::Ready:
        return transfers.ready(peer, header.word);
    case Kind::Deliver:
        return Transfers::delivered(peer, header, bytes);
    case Kind::Declare:
        return transfers.declared(peer, header.word, take<Loan>(bytes));
    case Kind::Rekey:
        return Transfers::rekeyed(peer, header.word, take<Key>(bytes));
    case Kind::Revoke:
        return transfers.revoked(peer, header.word);
    case Kind::Retire:
        return Transfers::retired(peer, header.word);
    case Kind::Orphan:
        return Transfers::orphaned(peer, header.word);
    case Kind::Obituary:
        return liveness.read_obituary(static_cast<int>(header.word));
    case Kind::Goodbye:
        peer.said_goodbye = true;
        return post.condemn(peer, -EPIPE, "it has closed its context");
    default:
        fail(EPROTO, "it sent a packet of the unknown kind {}", static_cast<int>(header.kind));
    }
}

void Context::wait_slowly(const Request& request)
{
    wait_until([&] {
        look_for(request);
        return request.done.load(std::memory_order_relaxed);
    });
}

void Context::pause(Waiter& waiter, unsigned looks)
{
    if (mover.has_copies())
        return;
    const bool yields = looks % 64 == 0 && shares_cpu(waiter);
    const Unlocked unlocked(post.lock);
    yields ? static_cast<void>(sched_yield()) : nagi::arch::relax();
}

// A thread that has its core to itself never enters the kernel to wait.
bool Context::shares_cpu(Waiter& self)
{
    const int cpu = self.cpu = sched_getcpu();
    for (const Waiter& other : waiters_)
        if (&other != &self && (other.cpu == cpu || other.cpu == Waiter::unknown))
            return true;
    Lobby& lobby = post.inbox().lobby();
    if (lobby.cpu.load(std::memory_order_relaxed) != cpu)
        lobby.cpu.store(cpu, std::memory_order_relaxed);
    const auto is_here = [&](const auto& peer) {
        return peer->neighbour && !peer->fate && peer->address.id != post.own_address().id &&
               peer->neighbour->lobby().cpu.load(std::memory_order_relaxed) == cpu;
    };
    return post.lock.is_utility_cpu(cpu) || post.settings().network_always ||
           std::any_of(post.peers().begin(), post.peers().end(), is_here);
}
