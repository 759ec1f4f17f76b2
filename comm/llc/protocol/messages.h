#pragma once

#include "comm/llc/protocol/rendezvous.h"

namespace nagi::llc {

// What a receive or a probe asks for.
struct Filter {
    Space space;
    Peer* peer; // Null for any
    uint64_t tag;
    uint64_t mask; // The bits that must match

    bool admits(uint64_t other) const { return ((tag ^ other) & mask) == 0; }
};

// Sends, receives, and how they find each other. Each peer has its own queues, so only a wildcard searches
// those of others. The usual way of a small message is in this header, for the callers to inline.
class Messages {
public:
    Messages(Post& post, Mover& mover) : post_(post), rendezvous_(post, mover) {}
    Messages(const Messages&) = delete;
    ~Messages();

    // Null if it has already succeeded. The header has the space, the tag and the mark.
    Request* send(Peer& peer, const Header& header, Bytes data)
    {
        if (data.size() <= max_data && peer.backlog.empty() && peer.writer.try_write({header, {}, data}))
            [[likely]]
            return nullptr;
        return send_slowly(peer, header, data);
    }

    Request* send_confirmed(Peer& peer, const Header& header, Bytes data);

    Receive& receive(const Filter& filter, void* buffer, size_t room)
    {
        Receive& receive = prepare(filter.peer, buffer, room);
        receive.tag = filter.tag;
        receive.mask = filter.mask;
        Peer* const peer = filter.peer;
        if (peer && !peer->error && of(*peer, filter.space).unexpected.empty()) [[likely]]
            post_in(of(*peer, filter.space).posted, receive);
        else
            receive_slowly(receive, filter.space);
        return receive;
    }

    // Throws if none has come and none will.
    Message* probe(const Filter& filter);
    static llc_status status_of(const Message& message);
    void claim(Message& message);
    Receive& receive_claimed(Message& message, void* buffer, size_t room);
    bool cancel(Request& request);

    // Eager or Offer.
    void arrived(Peer& peer, const Header& header, Bytes body)
    {
        RequestList& posted = of(peer, header.space).posted;
        auto* const first = static_cast<Receive*>(posted.first());
        if (first && wildcards_.empty() && matches(*first, header.word)) [[likely]] {
            posted.remove(*first);
            fill(*first, header, body);
        } else {
            arrived_slowly(peer, header, body);
        }
    }

    Rendezvous& rendezvous() { return rendezvous_; }

    // If it has died, it may be the one that a wildcard waits for.
    void lose(Peer& peer, bool has_died);

private:
    static Peer::Matching& of(Peer& peer, Space space) { return peer.matching[static_cast<size_t>(space)]; }
    static bool matches(const Receive& receive, uint64_t tag)
    {
        return ((receive.tag ^ tag) & receive.mask) == 0;
    }

    Receive& prepare(Peer* peer, void* buffer, size_t room)
    {
        Receive& receive = post_.requests.make_receive();
        receive.peer = peer;
        receive.buffer = static_cast<std::byte*>(buffer);
        receive.room = room;
        receive.status.cookie = nullptr;
        return receive;
    }

    void post_in(RequestList& list, Receive& receive)
    {
        receive.order = ++posted_;
        receive.posted_in = &list;
        list.push_back(receive);
    }

    void fill(Receive& receive, const Header& header, Bytes body)
    {
        receive.posted_in = nullptr;
        receive.status.tag = header.word;
        receive.status.mark = header.mark;
        receive.status.size = body.size();
        if (header.kind != Kind::Eager || body.size() > receive.room) [[unlikely]]
            return fill_slowly(receive, header.kind, body);
        copy(receive.buffer, body);
        post_.requests.finish(receive, 0);
    }

    OUT_OF_LINE Request* send_slowly(Peer& peer, Header header, Bytes data);
    OUT_OF_LINE void receive_slowly(Receive& receive, Space space);
    OUT_OF_LINE void arrived_slowly(Peer& peer, Header header, Bytes body);
    OUT_OF_LINE void fill_slowly(Receive& receive, Kind kind, Bytes body);
    void fill_from(Receive& receive, Message& claimed);
    void end_unmatched(Receive& receive, Peer* peer, int result);
    Message* find(const Filter& filter) const;
    Peer* loss_to_report(const Filter& filter);

    using MessageList = List<Message, &Message::among_all>;

    Post& post_;
    Rendezvous rendezvous_;
    uint64_t posted_ = 0;
    RequestList wildcards_;
    std::array<MessageList, space_count> unexpected_;
    MessageList claimed_;
    std::vector<Peer*> unreported_deaths_;
    Peer* last_lost_ = nullptr;
    int lost_ = 0;
};

} // namespace nagi::llc
