// The receiving ends of lanes. See protocol.h.
#pragma once

#include <list>
#include <optional>

#include "comm/prdma/lanes/slot.h"

namespace prdma {

class ReceiveLane {
public:
    enum class Verdict { Taken, ForMpi, MustClose };

    ReceiveLane(Inlet& inlet, Envelope& envelope);
    ~ReceiveLane();

    // What becomes of the envelope's next receive.
    inline Verdict start(Request& request);

    // Gives the envelope back to MPI. That takes the whole inlet with it, unless it had only been offered.
    void close();
    // The same, because the program does something else with the envelope.
    void disturb();

private:
    friend Inlet;

    // A message that was sent, and has no receive.
    struct Stray {
        uint64_t order;
        Held held;
    };

    bool send_offer();
    bool withdraw();
    void await_acceptance();
    bool settle(std::vector<Stray>& strays);
    uint64_t receives_taken() const;

    Inlet& inlet_;
    Envelope& envelope_;
    const uint64_t lane_tag_;
    OwnCell cell_;
    Acceptance acceptance_{.key{}, .last_of_mpi = UINT64_MAX, .outlet{}, .lane{}, .slots = 0, .records{}};
    SlotRing slots_;
};

// The lanes from one rank of a communicator.
class Inlet {
public:
    Inlet(Envelope& first, int peer);
    ~Inlet();

    // For an envelope that has no lane, and whose persistent receive has just gone to MPI.
    static void consider_offer(Envelope& envelope);
    // Closes the lanes whose messages a receive or a probe could match.
    static void make_way(Communicator& comm, Match match);
    static void close_all(Communicator& comm);

private:
    friend ReceiveLane;

    static bool offer(Envelope& envelope);
    void drop_spent_tokens(uint32_t spent);
    // These two may destroy it.
    void remove(ReceiveLane& lane);
    void close();

    Communicator& comm_;
    Route& route_;
    const int rank_;
    PeerCells sender_;
    std::optional<CellIndex> outlet_; // Once a lane has been accepted
    Tokens tokens_{rank_};
    std::list<ReceiveLane> lanes_;
};

ReceiveLane::Verdict ReceiveLane::start(Request& request)
{
    if (slots_.next() && !slots_.next()->is_idle()) [[unlikely]]
        return Verdict::MustClose;
    const uint64_t word = cell_->word.fetch_add(1);
    if (word & stopped) [[unlikely]]
        return Verdict::MustClose;
    if (envelope_.posted < acceptance_.last_of_mpi) [[unlikely]] {
        if (word & accepted)
            await_acceptance();
        if (envelope_.posted < acceptance_.last_of_mpi)
            return Verdict::ForMpi;
    }
    envelope_.posted++;
    Slot& slot = slots_.take_next();
    if (slot.received_mark() != static_cast<uint32_t>(inlet_.tokens_.taken)) [[unlikely]]
        inlet_.drop_spent_tokens(slot.received_mark());
    slot.start(request.payload.room_to_receive(), request.payload.size());
    slot.serve(request);
    return Verdict::Taken;
}

} // namespace prdma
