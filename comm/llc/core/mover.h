#pragma once

#include "comm/llc/core/move.h"
#include "comm/llc/core/post.h"
#include "comm/llc/plan/balance.h"

namespace nagi::llc {

// Gives puts and gets to the engines: queue pairs for a remote peer, and copying threads for a neighbour.
// Where neither can reach the memory, the data travels in packets.
class Mover {
public:
    explicit Mover(Post& post) : post_(post), copies_(post.settings().engines.value_or(1)) {}

    unsigned copying_threads() const { return copies_.size(); }
    unsigned engines_to(const Peer& peer)
    {
        return peer.remote ? post_.network()->engines() : copying_threads();
    }

    // Shares may reach beyond the move's end. Without any, a large move is spread evenly.
    OUT_OF_LINE void start(Move& move, std::span<const Share> shares = {});

    // Lends a buffer to a peer, for as long as the pin is held.
    OUT_OF_LINE Key lend(Peer& peer, const void* buffer, size_t size, bool is_written,
                         std::shared_ptr<Pin>& pin);

    // Each copies a bounded amount, if there is any, and lets go of the lock meanwhile.
    void copy_for(unsigned engine);
    IN_ONE_PIECE void copy_as_caller();

    // It needs no lock.
    bool has_copies() const { return queued_.load(std::memory_order_relaxed) != 0; }

    void piece_moved(Piece& piece, int result);

private:
    class Relay;

    static Piece whole_of(Move& move);
    bool show_to_adapters(Move& move);
    bool copy_at_once(Move& move);
    void assign(Move& move, Share share);
    void copy_next(Pieces& queue, uint64_t& count);
    OUT_OF_LINE void account(Move& move, size_t size, int result);

    Post& post_;
    Pool<Piece> pieces_;
    std::vector<Pieces> copies_;
    std::atomic<size_t> queued_ = 0;
};

// Asks the peer's library to do the copying, a few packets at a time. It frees itself.
class Mover::Relay {
public:
    static void start(Mover& mover, Move& move);

private:
    struct Errand final : Asker {
        void answered(int result, Bytes data) override;

        Relay* relay;
        Piece piece;
    };

    Relay(Mover& mover, Move& move) : mover_(mover), rest_(whole_of(move)) {}
    void run(Errand& errand);

    Mover& mover_;
    Piece rest_;
    std::array<Errand, 6> errands_;
    unsigned running_ = 0;
    int result_ = 0;
};

} // namespace nagi::llc
