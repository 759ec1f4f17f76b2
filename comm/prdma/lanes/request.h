// A request that is more than MPI knows. The program always has a true handle of MPI's. While a lane does the
// work, that handle is an inactive persistent request, which MPI passes over in any array.
#pragma once

#include <utility>

#include "comm/prdma/lanes/communicator.h"

namespace prdma {

class Slot;

struct Request {
    enum class Kind : uint8_t {
        Send,
        SpecialSend, // Synchronous or buffered, which a lane is not
        Receive,
    };
    enum class State : uint8_t {
        LeftToMpi, // Active or not
        Wild,      // MPI has it, and its status will tell whose message it took
        InLane,
        Fetching, // It has taken a held message, whose data MPI has yet to bring
        Ended,    // Here, and the program has yet to hear of it
    };

    // How many are not LeftToMpi.
    static inline size_t watched = 0;

    Request(Communicator& comm, Match match) : comm(comm.shared_from_this()), match(match) {}
    Request(Communicator& comm, Match match, Kind kind, const Buffer& buffer)
        : kind(kind), persistent(true), comm(comm.shared_from_this()), match(match), payload(buffer)
    {
        if (kind == Kind::Receive)
            outcome = {match.source, match.tag};
    }

    bool is_ours() const { return state >= State::InLane; }
    void end_fetching()
    {
        outcome = std::exchange(held, nullptr)->deliver(payload.buffer());
        state = State::Ended;
    }
    void watch(State first)
    {
        state = first;
        watched++;
    }
    void unwatch()
    {
        state = State::LeftToMpi;
        watched--;
    }

    const Kind kind = Kind::Receive;
    const bool persistent = false;
    State state = State::LeftToMpi;
    MPI_Request handle = MPI_REQUEST_NULL;
    const std::shared_ptr<Communicator> comm;
    const Match match;
    Envelope* envelope = nullptr; // Of a persistent one without a wildcard
    Slot* slot = nullptr;         // While InLane
    std::unique_ptr<Held> held;   // While Fetching
    Payload payload;
    Outcome outcome;
};

} // namespace prdma
