#include "comm/llc/protocol/rendezvous.h"

namespace nagi::llc {
namespace {

// From this size on, a neighbour that only waits copies half of its message.
constexpr size_t least_assisted = 64 << 10;

// It frees itself once its own part and the sender's have ended.
struct Fetch final : Move, Asker {
    Fetch(Post& post, Receive& receive, const Loan& offer) : post(post), receive(receive), offer(offer) {}

    void moved(int result) override { end_part(result); }
    void answered(int result, Bytes /*data*/) override { end_part(result); }

    void end_part(int result)
    {
        if (first_error == 0)
            first_error = result;
        if (--parts > 0)
            return;
        const std::unique_ptr<Fetch> ended(this);
        post.answer(*other, offer.name, first_error);
        post.requests.finish(receive,
                             first_error == 0 && offer.key.size > receive.room ? -EMSGSIZE : first_error);
    }

    Post& post;
    Receive& receive;
    Loan offer;
    std::shared_ptr<Pin> lent;
    unsigned parts = 1;
    int first_error = 0;
};

struct Assist final : Move {
    Assist(Post& post, uint64_t asker, const Key& to) : post(post), asker(asker), to(to) {}

    void moved(int result) override
    {
        const std::unique_ptr<Assist> ended(this);
        post.answer(*other, asker, result);
    }

    Post& post;
    uint64_t asker;
    Key to;
};

bool would_assist(Peer& peer, const Address& own)
{
    return peer.neighbour && !peer.fate && peer.address.id != own.id &&
           peer.neighbour->method() != CopyMethod::Messages &&
           peer.neighbour->lobby().is_waiting.load(std::memory_order_relaxed);
}

} // namespace

Request& Rendezvous::offer(Peer& peer, Header header, Bytes data)
{
    auto& send = post_.requests.make<Question>(&peer, post_);
    const Loan loan{Post::name_of(send), mover_.lend(peer, data.data(), data.size(), false, send.lent)};
    header.kind = Kind::Offer;
    post_.ask(peer, send, {header, bytes_of(loan)});
    return send;
}

void Rendezvous::accept(Receive& receive, const Loan& offer)
{
    Peer& peer = *receive.peer;
    Fetch& fetch = *new Fetch(post_, receive, offer);
    fetch.other = &peer;
    fetch.direction = Direction::Get;
    fetch.local = receive.buffer;
    fetch.key = &fetch.offer.key;
    fetch.size = std::min<size_t>(offer.key.size, receive.room);

    if (offer.key.reach == Reach::OwnersPut && !peer.fate) {
        const Assistance whole{offer.key.start,
                               mover_.lend(peer, receive.buffer, fetch.size, true, fetch.lent)};
        return post_.ask(peer, fetch,
                         {{.kind = Kind::Assist, .word = Post::name_of(fetch)}, bytes_of(whole)});
    }
    if (fetch.size >= least_assisted && would_assist(peer, post_.own_address())) {
        const size_t half = round_up(fetch.size / 2, cache_line);
        const Assistance assistance{offer.key.start + half,
                                    {.start = address_of(receive.buffer + half), .size = fetch.size - half}};
        post_.ask(peer, fetch, {{.kind = Kind::Assist, .word = Post::name_of(fetch)}, bytes_of(assistance)});
        fetch.size = half;
        ++fetch.parts;
    }
    mover_.start(fetch);
}

void Rendezvous::assist(Peer& peer, uint64_t asker, const Assistance& assistance)
{
    Assist& move = *new Assist(post_, asker, assistance.to);
    move.other = &peer;
    move.local = pointer_to(assistance.from);
    move.key = &move.to;
    move.size = move.to.size;
    mover_.start(move);
}

} // namespace nagi::llc
