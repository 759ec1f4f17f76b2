#include "comm/prdma/lanes/inlet.h"

#include <algorithm>

#include "comm/prdma/lanes/tokens.h"
#include "comm/prdma/support/directory.h"

namespace prdma {
namespace {

// A lane that has carried this many messages has paid for its making, so the next is offered at once.
constexpr uint64_t worthwhile_messages = 1024;

auto& inlets = lasting<std::list<Inlet>>();
uint64_t last_lane_tag = offer_tag;

// Closing needs matched probes, and MPICH 4.0 crashes in those on a communicator of one rank.
bool can_close([[maybe_unused]] MPI_Comm comm)
{
    int size = 0;
#ifdef MPICH_VERSION
    PMPI_Comm_size(comm, &size);
#endif
    return size != 1;
}

} // namespace

ReceiveLane::ReceiveLane(Inlet& inlet, Envelope& envelope)
    : inlet_(inlet), envelope_(envelope), lane_tag_(++last_lane_tag)
{
    cell_->word = offer_word(cell_.generation());
    envelope.in = this;
}

ReceiveLane::~ReceiveLane() { envelope_.in = nullptr; }

bool ReceiveLane::send_offer()
{
    Offer offer{};
    llc_own_address(llc, &offer.address);
    offer.key = key_of_cells();
    offer.lane_tag = lane_tag_;
    offer.comm = inlet_.comm_.id;
    PMPI_Comm_rank(inlet_.comm_.handle, &offer.receiver);
    offer.tag = envelope_.tag;
    offer.posted = envelope_.posted;
    offer.slots = envelope_.persistent_receives;
    offer.cell = cell_.index();
    offer.generation = cell_.generation();
    return llc_send(llc, inlet_.sender_.peer, offer_tag, &offer, sizeof offer, nullptr) == 0;
}

// The sender sends it straight after it sets the flag.
void ReceiveLane::await_acceptance()
{
    if (slots_.next())
        return;
    const int peer = inlet_.sender_.peer;
    must(llc_receive(llc, peer, lane_tag_, 0, &acceptance_, sizeof acceptance_, nullptr),
         "hear from a sender");
    inlet_.sender_.key = acceptance_.key;
    inlet_.outlet_ = acceptance_.outlet;
    slots_.fill(acceptance_.slots, Slot::Direction::In, peer, lane_tag_);
    statistics.lanes_opened++;
}

// Returns whether that was in time: the sender has not accepted, and now cannot.
bool ReceiveLane::withdraw()
{
    for (uint64_t word = cell_->word; !(word & accepted);)
        if (cell_->word.compare_exchange_weak(word, word | stopped))
            return true;
    await_acceptance();
    return false;
}

uint64_t ReceiveLane::receives_taken() const
{
    return envelope_.posted - std::min(envelope_.posted, acceptance_.last_of_mpi);
}

void ReceiveLane::close()
{
    if (withdraw())
        inlet_.remove(*this);
    else
        inlet_.close();
}

void ReceiveLane::disturb()
{
    if (receives_taken() < worthwhile_messages)
        envelope_.back_off();
    else
        envelope_.last_pause = 0;
    close();
}

// Ends the receives that have a message, gives the others to MPI, and fetches the messages that have none.
// Returns whether MPI has messages of this envelope that come before those.
bool ReceiveLane::settle(std::vector<Stray>& strays)
{
    const uint64_t messages = count_of(inlet_.sender_.fetch_or(acceptance_.lane, closed));
    const uint64_t receives = receives_taken();
    const uint32_t size = slots_.size();
    for (uint64_t number = receives - std::min<uint64_t>(receives, size); number < receives; number++) {
        Slot& slot = slots_[number % size];
        if (number < messages) {
            slot.wait();
        } else {
            real<PMPI_Start>(&slot.take_back().handle);
            statistics.receives.carried--;
            statistics.receives.left_to_mpi++;
        }
    }
    for (uint64_t number = receives; number < messages; number++) {
        const Record record = inlet_.sender_.record(acceptance_.records[number % size]);
        Held held{{envelope_.peer, envelope_.tag, record.size},
                  MPI_MESSAGE_NULL,
                  Bytes(record.size),
                  record.tokens};
        Slot& slot = slots_[number % size];
        slot.start(held.bytes.data(), record.size);
        slot.wait();
        strays.push_back({record.order, std::move(held)});
    }
    return receives < messages && envelope_.posted < acceptance_.last_of_mpi;
}

Inlet::Inlet(Envelope& first, int peer)
    : comm_(*first.comm), route_(*first.route), rank_(first.peer), sender_{peer, {}}
{
    route_.inlet = this;
    comm_.inlets.push_back(this);
}

Inlet::~Inlet()
{
    route_.inlet = nullptr;
    std::erase(comm_.inlets, this);
}

void Inlet::consider_offer(Envelope& envelope)
{
    if (envelope.pause > 0)
        envelope.pause--;
    else if (!envelope.comm->retired && envelope.is_counted() && !offer(envelope))
        envelope.back_off();
}

bool Inlet::offer(Envelope& envelope)
{
    // Such a receive may yet take a token, or have taken a message that is not counted.
    const auto is_in_the_way = [&](Match wild) { return wild.covers(envelope.peer, envelope.tag); };
    if (free_cells() == 0 || std::ranges::any_of(envelope.comm->wildcards, is_in_the_way))
        return false;
    if (!envelope.route->inlet) {
        const std::optional<int> peer = find_peer(envelope.comm->handle, envelope.peer);
        if (!peer || !can_close(envelope.comm->handle) || !try_to_drop_tokens(*envelope.comm, envelope.peer))
            return false;
        inlets.emplace_back(envelope, *peer);
    }
    Inlet& inlet = *envelope.route->inlet;
    ReceiveLane& lane = inlet.lanes_.emplace_back(inlet, envelope);
    if (lane.send_offer())
        return true;
    lane.close();
    return false;
}

void Inlet::make_way(Communicator& comm, Match match)
{
    std::vector<Envelope*> in_the_way;
    for (const Inlet* const inlet : comm.inlets)
        for (const ReceiveLane& lane : inlet->lanes_)
            if (match.covers(inlet->rank_, lane.envelope_.tag))
                in_the_way.push_back(&lane.envelope_);
    // One that went with another's inlet would be in the way next time.
    for (Envelope* const envelope : in_the_way)
        if (envelope->in)
            envelope->in->disturb();
        else
            envelope->back_off();
}

void Inlet::close_all(Communicator& comm)
{
    while (!comm.inlets.empty())
        comm.inlets.back()->close();
}

// A slot's mark may be older than what is known already.
void Inlet::drop_spent_tokens(uint32_t spent)
{
    if (const auto more = static_cast<int32_t>(spent - tokens_.taken); more > 0)
        drop_tokens(comm_, tokens_, tokens_.taken + more);
}

void Inlet::remove(ReceiveLane& lane)
{
    lanes_.remove_if([&](const ReceiveLane& other) { return &other == &lane; });
    if (lanes_.empty())
        close();
}

void Inlet::close()
{
    Slot::launch();
    lanes_.remove_if([](ReceiveLane& lane) { return lane.withdraw(); });
    if (outlet_) {
        tokens_.sent = count_of(sender_.fetch_or(*outlet_, closed));
        comm_.tokens_left.push_back(tokens_);
        std::vector<ReceiveLane::Stray> strays;
        bool must_sort = false;
        for (ReceiveLane& lane : lanes_)
            must_sort |= lane.settle(strays);
        std::ranges::sort(strays, {}, &ReceiveLane::Stray::order);
        for (ReceiveLane::Stray& stray : strays)
            comm_.hold(std::move(stray.held), comm_.held.size());
        if (must_sort)
            sort_held(comm_, rank_);
    }
    inlets.remove_if([this](const Inlet& inlet) { return &inlet == this; });
}

} // namespace prdma
