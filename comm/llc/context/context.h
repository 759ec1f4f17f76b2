#pragma once

#include "comm/llc/context/workers.h"
#include "comm/llc/protocol/collectives.h"
#include "comm/llc/protocol/liveness.h"
#include "comm/llc/protocol/one_sided.h"
#include "comm/llc/protocol/patterns.h"
#include "comm/llc/protocol/regions.h"

// All protocols, and the work that drives them. Unless a method says otherwise, its caller holds post.lock.
struct llc_context final : nagi::llc::NetworkClient, nagi::llc::Workplace {
    llc_context(nagi::llc::Settings settings, int rank, bool wants_network);
    llc_context(const llc_context&) = delete;
    // Without the lock.
    ~llc_context();

    // A caller's share of the work.
    OUT_OF_LINE void work();

    // Works until then, and lets go of the lock in between.
    template <class Condition> void wait_until(Condition condition)
    {
        Waiter waiter(*this);
        for (unsigned looks = 1; !condition(); ++looks) {
            work();
            if (!condition())
                pause(waiter, looks);
        }
    }

    // Most often the packet that ends a receive is the next in its peer's ring.
    void look_for(const llc_request& request)
    {
        nagi::llc::Peer* const peer = request.peer;
        if (!request.done.load(std::memory_order_relaxed) && peer && peer->reader)
            read_packet<nagi::llc::Kind::Eager>(*peer);
    }

    void wait(const llc_request& request)
    {
        look_for(request);
        if (!request.done.load(std::memory_order_relaxed))
            wait_slowly(request);
    }

    // Sees that peers have all that was sent, and that they know of the end. Returns the result of a job's
    // barrier.
    int leave();

    nagi::llc::Post post;
    nagi::llc::Mover mover{post};
    nagi::llc::Regions regions{post};
    nagi::llc::OneSided one_sided{post, mover};
    nagi::llc::Messages messages{post, mover};
    nagi::llc::Collectives collectives{post, messages};
    nagi::llc::Transfers transfers{post, mover};
    nagi::llc::Patterns patterns{mover, transfers};
    nagi::llc::Liveness liveness{post};

private:
    using Peer = nagi::llc::Peer;
    using Header = nagi::llc::Header;
    using Bytes = nagi::llc::Bytes;

    // A thread in wait_until().
    struct Waiter {
        static constexpr int unknown = -1;

        explicit Waiter(llc_context& context) : context(context)
        {
            context.waiters_.push_back(*this);
            show();
        }

        Waiter(const Waiter&) = delete;

        ~Waiter()
        {
            context.waiters_.remove(*this);
            show();
        }

        void show() const
        {
            context.post.inbox().lobby().is_waiting.store(!context.waiters_.empty(),
                                                          std::memory_order_relaxed);
        }

        llc_context& context;
        nagi::Link<Waiter> link;
        int cpu = unknown;
    };

    // The kinds that are named are handled in line.
    template <nagi::llc::Kind... usual> bool read_packet(Peer& peer)
    {
        return peer.reader.read([&](const Header& header, Bytes bytes) {
            if (!(handle_if<usual>(peer, header, bytes) || ...))
                arrived(peer, header, bytes);
        });
    }

    template <nagi::llc::Kind kind> bool handle_if(Peer& peer, const Header& header, Bytes bytes)
    {
        if (header.kind != kind || !peer.is_heard)
            return false;
        carefully(peer, [&] {
            if constexpr (kind == nagi::llc::Kind::Eager)
                messages.arrived(peer, header, bytes);
            else if constexpr (kind == nagi::llc::Kind::Ready)
                transfers.ready(peer, header.word);
            else
                nagi::llc::Transfers::delivered(peer, header, bytes);
        });
        return true;
    }

    // If one of a peer's packets cannot be handled, those after it would be out of order.
    template <class Handle> void carefully(Peer& peer, Handle handle)
    {
        ++post.events;
        try {
            handle();
        } catch (const std::exception& error) {
            stop_hearing(peer, error);
        }
    }

    OUT_OF_LINE void stop_hearing(Peer& peer, const std::exception& error);
    void dispatch(Peer& peer, const Header& header, Bytes bytes);
    IN_ONE_PIECE void read_rings();
    void advance();
    OUT_OF_LINE void give_up_condemned();
    OUT_OF_LINE void wait_slowly(const llc_request& request);
    void pause(Waiter& waiter, unsigned looks);
    bool shares_cpu(Waiter& self);
    bool has_sent_all();

    nagi::llc::Remote* remote_at(const nagi::llc::Address& address) override;
    OUT_OF_LINE void arrived(Peer& peer, Header header, Bytes bytes) override;
    void moved(nagi::llc::Piece& piece, int result) override { mover.piece_moved(piece, result); }
    void broke(Peer& peer, int result, const std::string& cause) override
    {
        post.condemn(peer, result, cause);
    }

    void serve(bool tick_is_due) override;

    nagi::List<Waiter, &Waiter::link> waiters_;
    nagi::llc::Workers workers_{post, mover, *this};
};

namespace nagi::llc {
using Context = llc_context;
}
