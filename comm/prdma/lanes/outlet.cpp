#include "comm/prdma/lanes/outlet.h"

#include <algorithm>
#include <cerrno>
#include <optional>
#include <utility>

namespace prdma {
namespace {

using namespace std::chrono_literals;

// How long a start waits for a receiver that is a whole round behind, before it turns to MPI.
constexpr auto patience_for_slot = 1ms;

auto& outlets = lasting<std::list<Outlet>>();

// Sets a flag in the receiver's word, unless the receiver has ended the lane. Returns the number of the last
// receive that it had posted.
std::optional<uint64_t> set_flag(const PeerCells& receiver, const Offer& offer, uint64_t present,
                                 uint64_t flag)
{
    const uint64_t flags = offer_word(offer.generation) | present;
    for (uint64_t word = flags; word - count_of(word) == flags;) {
        const int stored = receiver.compare_exchange(offer.cell, word, word | flag);
        if (stored < 0)
            break;
        if (stored)
            return offer.posted + count_of(word);
    }
    return {};
}

void file_offer(const Offer& offer)
{
    for (const auto& [handle, comm] : communicators)
        if (comm->id == offer.comm)
            comm->envelope(offer.receiver, offer.tag).offer = std::make_unique<Offer>(offer);
}

} // namespace

SendLane::SendLane(Outlet& outlet, Envelope& envelope, const Offer& offer, uint64_t posted, uint32_t slots)
    : outlet_(outlet), envelope_(envelope), offer_(offer), last_of_mpi_(std::max(posted, envelope.sent)),
      records_(slots)
{
    slots_.fill(slots, Slot::Direction::Out, outlet.receiver_.peer, offer.lane_tag);
    for (uint32_t index = 0; index < slots; index++)
        slots_[index].record = &records_[index]->record;
    envelope.out = this;
}

SendLane::~SendLane() { detach(); }

void SendLane::detach()
{
    if (envelope_.out == this)
        envelope_.out = nullptr;
}

Acceptance SendLane::acceptance() const
{
    Acceptance acceptance{key_of_cells(), last_of_mpi_,  outlet_.cell_.index(),
                          cell_.index(),  slots_.size(), {}};
    std::ranges::transform(records_, acceptance.records, &OwnCell::index);
    return acceptance;
}

void SendLane::stop()
{
    if (is_stopped())
        return;
    const auto posted = is_closed() ? std::nullopt : set_flag(outlet_.receiver_, offer_, accepted, stopped);
    if (!posted && !is_closed())
        fail("reach a receiver", -EPIPE);
    last_ = posted.value_or(0);
}

bool SendLane::make_ready()
{
    Slot& slot = *slots_.next();
    const auto deadline = std::chrono::steady_clock::now() + patience_for_slot;
    for (Spinner spinner; !is_stopped() && !slot.is_idle(); spinner.pause())
        if (std::chrono::steady_clock::now() > deadline)
            stop();
    // What a stopped lane still carries has its receive already, and so needs no place among other messages.
    if (!is_stopped() && outlet_.route_.needs_token && !outlet_.send_token())
        stop();
    if (!is_next_in_range())
        return false;
    slot.wait();
    return true;
}

bool SendLane::send_if_owed(const Buffer& buffer)
{
    if (envelope_.sent < last_of_mpi_ || !buffer.is_valid())
        return false;
    stop();
    if (!is_next_in_range())
        return false;
    slots_.next()->wait();
    Slot* const slot = claim(buffer.size());
    if (slot)
        slot->start_with_copy(buffer.packed());
    return slot;
}

uint64_t SendLane::tokens_before_oldest(uint64_t if_none) const
{
    uint64_t least = if_none;
    for (size_t index = 0; index < slots_.size(); index++)
        if (slots_[index].is_busy())
            least = std::min(least, slots_[index].record->tokens);
    return least;
}

Outlet::Outlet(Envelope& first, const PeerCells& receiver)
    : comm_(first.comm->shared_from_this()), route_(*first.route), rank_(first.peer), receiver_(receiver)
{
    route_.outlet = this;
    route_.needs_token = true;
}

bool Outlet::send_token()
{
    if (comm_->retired || cell_->word.fetch_add(1) & closed)
        return false;
    MPI_Request token;
    real<PMPI_Isend>(nullptr, 0, MPI_BYTE, rank_, token_tag, comm_->handle, &token);
    real<PMPI_Request_free>(&token);
    route_.needs_token = false;

    uint64_t oldest_needed = ++tokens_;
    for (const SendLane& lane : lanes_)
        oldest_needed = lane.tokens_before_oldest(oldest_needed);
    spent_tokens_ = std::max<uint64_t>(oldest_needed, 1) - 1;
    return true;
}

void Outlet::collect_offers()
{
    static Offer offer;
    static llc_request* receive = nullptr;
    for (;;) {
        if (!receive)
            must(llc_receive(llc, LLC_ANY_PEER, offer_tag, 0, &offer, sizeof offer, &receive),
                 "wait for offers");
        const int result = llc_test(llc, receive, nullptr);
        if (result == LLC_PENDING)
            return;
        receive = nullptr;
        if (result < 0)
            return;
        file_offer(offer);
    }
}

bool Outlet::accept(Envelope& envelope)
{
    constexpr size_t cells_of_lane_and_outlet = 2;
    const Offer offer = *std::exchange(envelope.offer, nullptr);
    const uint32_t slots = std::min(std::max(offer.slots, envelope.persistent_sends), most_slots);
    // An offer that follows the closing of an outlet belongs to a new one.
    tidy();
    if (envelope.comm->retired || !envelope.is_counted() || free_cells() < slots + cells_of_lane_and_outlet)
        return false;
    const PeerCells receiver{llc_add_peer(llc, &offer.address), offer.key};
    const auto posted = receiver.peer < 0 ? std::nullopt : set_flag(receiver, offer, 0, accepted);
    if (!posted)
        return false;

    Outlet& outlet =
        envelope.route->outlet ? *envelope.route->outlet : outlets.emplace_back(envelope, receiver);
    const Acceptance acceptance =
        outlet.lanes_.emplace_back(outlet, envelope, offer, *posted, slots).acceptance();
    must(llc_send(llc, receiver.peer, offer.lane_tag, &acceptance, sizeof acceptance, nullptr),
         "accept a lane");
    return true;
}

bool Outlet::is_finished()
{
    if (!is_closed())
        return false;
    if (route_.outlet == this)
        route_.outlet = nullptr;
    std::ranges::for_each(lanes_, &SendLane::detach);
    lanes_.remove_if([](const SendLane& lane) { return lane.is_finished(); });
    return lanes_.empty();
}

bool Outlet::tidy()
{
    outlets.remove_if([](Outlet& outlet) { return outlet.is_finished(); });
    return outlets.empty();
}

} // namespace prdma
