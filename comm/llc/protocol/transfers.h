// Persistent transfers. The receiver tells the sender once where its buffer is. In each round it says that
// it is ready, and the sender puts the data and says so. Neither waits for an answer.
#pragma once

#include <map>
#include <unordered_set>

#include "comm/llc/core/mover.h"

namespace nagi::llc {

class Transfers;
using Transfer = llc_transfer;

// The transfers that were started together.
struct Round {
    size_t running = 0;
    int result = 0;
    Peer* culprit = nullptr;
};

// What a sender knows of one pair. Whichever side declares first makes it.
struct Outlet {
    Transfer* send = nullptr;
    bool has_had_send = false;
    std::optional<Loan> receive;
    bool is_retired = false;
    bool is_ready = false;

    bool is_orphaned() const { return has_had_send && !send; }
};

// The name of a receive is a serial number above its place in `receives`, which is also its place in the
// sender's `outlets`.
inline uint32_t place_of(uint64_t name) { return static_cast<uint32_t>(name); }

// All transfers with one peer.
struct Partner {
    std::vector<Transfer*> receives;
    std::vector<uint32_t> free_places;
    uint32_t declared = 0;
    std::vector<std::shared_ptr<Outlet>> outlets;
    std::multimap<uint64_t, std::shared_ptr<Outlet>> unpaired; // By tag, and then in order
};

} // namespace nagi::llc

struct llc_transfer final : nagi::llc::Move {
    llc_transfer(nagi::llc::Transfers& owner, bool sends, uint64_t tag) : owner(owner), sends(sends), tag(tag)
    {
    }
    IN_ONE_PIECE void moved(int result) override;
    bool needs_pin() const { return length > nagi::llc::max_data && other->remote; }

    nagi::llc::Transfers& owner;
    const bool sends;
    const uint64_t tag;
    size_t length = 0; // Of the buffer
    uint32_t mark = 0;
    size_t patterns = 0;
    std::shared_ptr<nagi::llc::Pin> lent;

    std::atomic<int> result = 0;
    size_t length_sent = 0;
    nagi::llc::Round* round = nullptr; // While it is under way

    // Of a send
    std::shared_ptr<nagi::llc::Outlet> outlet;
    std::span<const nagi::llc::Share> shares;
    bool is_moving = false;

    // Of a receive
    uint64_t name = 0;
    bool is_orphan = false;
};

namespace nagi::llc {

class Transfers {
public:
    Transfers(Post& post, Mover& mover) : post_(post), mover_(mover) {}
    Transfers(const Transfers&) = delete;
    ~Transfers();

    Transfer& declare_send(Peer& peer, uint64_t tag, const void* from, size_t size);
    Transfer& declare_receive(Peer& peer, uint64_t tag, void* to, size_t size);
    void change(Transfer& transfer, void* buffer, size_t size, uint32_t mark);
    void cancel(Transfer& transfer);
    void free(Transfer& transfer);

    void start_receive(Transfer& receive, Round& round);
    void start_send(Transfer& send, Round& round, std::span<const Share> shares);

    // Rises when the size of a send changes.
    uint64_t resizes() const { return resizes_; }

    void drop_stale_pins();

    // One for each kind of packet.
    void declared(Peer& peer, uint64_t tag, const Loan& receive);
    static void rekeyed(Peer& peer, uint64_t name, const Key& key);
    void ready(Peer& peer, uint64_t name);
    void revoked(Peer& peer, uint64_t name);
    static void retired(Peer& peer, uint64_t name);
    static void delivered(Peer& peer, const Header& header, Bytes bytes);
    static void orphaned(Peer& peer, uint64_t name);

    void lose(Peer& peer);

private:
    friend Transfer;

    Transfer& add(Peer& peer, bool sends, uint64_t tag, const void* buffer, size_t size);
    static std::shared_ptr<Outlet> find_outlet(Partner& partner, uint64_t tag, bool for_send);
    Partner& partner_of(Peer& peer);
    Key lend(Transfer& receive);
    void tell(Peer& peer, Kind kind, uint64_t name, Bytes fields = {});
    OUT_OF_LINE void renew_loan(Transfer& receive);
    OUT_OF_LINE void pin_send(Transfer& send);
    bool has_current_pin(const Transfer& transfer);
    void put(Transfer& send);
    void deliver(Transfer& send, int result, Bytes data);
    static void end_round(Transfer& transfer, int result);

    Post& post_;
    Mover& mover_;
    std::deque<Partner> partners_;
    std::unordered_set<Transfer*> all_;
    uint64_t resizes_ = 0;
};

} // namespace nagi::llc
