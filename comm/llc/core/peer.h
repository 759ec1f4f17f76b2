#pragma once

#include <list>

#include "comm/llc/core/request.h"
#include "comm/llc/local/neighbour.h"
#include "comm/llc/verbs/network.h"

// One that has come before its receive. The packet's body follows it in memory.
struct llc_message {
    nagi::Link<llc_message> among_all;
    nagi::Link<llc_message> among_peers;
    nagi::llc::Peer* peer;
    nagi::llc::Header header;

    nagi::llc::Bytes body() const { return {reinterpret_cast<const std::byte*>(this + 1), header.size}; }
};

namespace nagi::llc {

using Message = llc_message;

// Has asked a peer something. It gets one answer, or else the peer's loss.
class Asker {
public:
    virtual void answered(int result, Bytes data) = 0;

    Link<Asker> asking;

protected:
    ~Asker() = default;
};

// A packet that could not go at once.
struct Parcel {
    Header header;
    std::vector<std::byte> body;
    Request* request; // If there is one, it ends when the packet goes
};

struct Partner;

// A peer that is in use. It lasts as long as its context.
struct Peer {
    RingWriter writer;
    RingReader reader;
    std::list<Parcel> backlog;
    int number = LLC_ANY_PEER;

    // A peer is given up in two steps, so that what it has sent still counts.
    int fate = 0;  // It is to be given up, with this result
    int error = 0; // It has been
    std::string cause;
    bool is_heard = true;
    bool said_goodbye = false;

    struct Matching {
        RequestList posted;
        List<Message, &Message::among_peers> unexpected;
    };
    std::array<Matching, space_count> matching;
    List<Asker, &Asker::asking> askers;
    Partner* partner = nullptr; // Its part in patterns

    Address address{};
    std::unique_ptr<Neighbour> neighbour;
    std::unique_ptr<Remote> remote;
    unsigned next_engine = 0;
    size_t moves = 0; // Under way
};

} // namespace nagi::llc
