// The sending ends of lanes. See protocol.h.
#pragma once

#include <list>

#include "comm/prdma/lanes/slot.h"

namespace prdma {

class SendLane {
public:
    SendLane(Outlet& outlet, Envelope& envelope, const Offer& offer, uint64_t posted, uint32_t slots);
    ~SendLane();

    // Each returns whether the lane has taken the envelope's next message. If not, it is for MPI.
    inline bool start(Request& request);
    // For any other kind of send, which stops the lane.
    bool send_if_owed(const Buffer& buffer);

    Acceptance acceptance() const;
    bool is_closed() const { return cell_->word & closed; }
    bool is_finished() const { return is_closed() && slots_.is_idle(); }
    uint64_t tokens_before_oldest(uint64_t if_none) const;
    void detach();

private:
    bool is_next_in_range() const { return envelope_.sent >= last_of_mpi_ && envelope_.sent < last_; }
    bool is_stopped() const { return last_ != UINT64_MAX; }
    bool make_ready();
    void stop();
    inline Slot* claim(size_t size);

    Outlet& outlet_;
    Envelope& envelope_;
    const Offer offer_;
    const uint64_t last_of_mpi_;
    uint64_t last_ = UINT64_MAX;
    OwnCell cell_;
    std::vector<OwnCell> records_;
    SlotRing slots_;
};

// The lanes to one rank of a communicator, which its receiver closes together.
//
// A receive for any tag must see their messages and MPI's in the order of the sends. So the first message
// in a lane after one through MPI follows a token: an empty message through MPI that marks the place.
class Outlet {
public:
    Outlet(Envelope& first, const PeerCells& receiver);

    // Gives each envelope the offers that have come for it.
    static void collect_offers();
    // Uses up the envelope's offer. Returns whether it has a lane now.
    static bool accept(Envelope& envelope);
    // Frees those that have been closed, and have delivered all. Returns whether none is left.
    static bool tidy();

private:
    friend SendLane;

    bool is_closed() const { return cell_->word & closed; }
    bool send_token();
    bool is_finished();

    const std::shared_ptr<Communicator> comm_;
    Route& route_;
    const int rank_;
    const PeerCells receiver_;
    OwnCell cell_; // Counts the tokens
    uint64_t tokens_ = 0, messages_ = 0;
    uint32_t spent_tokens_ = 0; // Each message has it as its mark, so that the receiver can drop them
    std::list<SendLane> lanes_;
};

Slot* SendLane::claim(size_t size)
{
    // The slot's last message has arrived, so the receiver will not ask for the record that this replaces.
    *slots_.next()->record = {outlet_.messages_++, outlet_.tokens_, size};
    if (cell_->word.fetch_add(1) & closed) [[unlikely]] {
        last_ = 0;
        return nullptr;
    }
    envelope_.sent++;
    return &slots_.take_next();
}

bool SendLane::start(Request& request)
{
    if (!is_next_in_range() || ((outlet_.route_.needs_token || slots_.next()->is_busy()) && !make_ready()))
        return false;
    Slot* const slot = claim(request.payload.size());
    if (!slot)
        return false;
    slot->start(request.payload.bytes_to_send(), request.payload.size(), outlet_.spent_tokens_);
    slot->serve(request);
    return true;
}

} // namespace prdma
