#pragma once

#include <atomic>
#include <memory>

#include "base/list.h"
#include "comm/llc/include/llc.h"
#include "comm/llc/support/pool.h"
#include "comm/llc/wire/packet.h"
#include "comm/llc/wire/piece.h"

struct llc_request {
    virtual ~llc_request() = default;

    nagi::Link<llc_request> link;    // Among the posted receives, and then among those that have ended
    nagi::Link<llc_request> held;    // Among all that are not receives
    nagi::llc::Peer* peer = nullptr; // Null for a collective, and for a receive until it knows
    llc_status status{};
    std::atomic<bool> done = false;
    bool enqueued = false;
    bool is_receive = false;
};

namespace nagi::llc {

using Request = llc_request;
using RequestList = List<Request, &Request::link>;

struct Receive final : Request {
    Receive() { is_receive = true; }

    uint64_t tag = 0;
    uint64_t mask = 0; // The bits that must match
    std::byte* buffer = nullptr;
    size_t room = 0;
    uint64_t order = 0;
    RequestList* posted_in = nullptr;
};

// Owns the requests of a context.
class Requests {
public:
    Requests() = default;
    Requests(const Requests&) = delete;

    ~Requests()
    {
        for (Request& request : held_)
            delete &request;
    }

    template <class Derived = Request, class... Arguments> Derived& make(Peer* peer, Arguments&&... arguments)
    {
        Derived& request = *new Derived(std::forward<Arguments>(arguments)...);
        request.peer = peer;
        held_.push_back(request);
        return request;
    }

    Receive& make_receive() { return receives_.take(); }

    void finish(Request& request, int result)
    {
        request.status.result = result;
        if (request.enqueued)
            ended_.push_back(request);
        // Pairs with llc_done(), which takes no lock.
        request.done.store(true, std::memory_order_release);
    }

    void enqueue(Request& request, void* cookie)
    {
        request.status.cookie = cookie;
        request.enqueued = true;
        if (request.done)
            ended_.push_back(request);
    }

    Request* next_ended() { return ended_.pop_front(); }

    void free(Request& request)
    {
        if (request.is_receive) {
            request.done.store(false, std::memory_order_relaxed);
            request.enqueued = false;
            receives_.give(static_cast<Receive&>(request));
        } else {
            held_.remove(request);
            delete &request;
        }
    }

private:
    Pool<Receive> receives_;
    List<Request, &Request::held> held_;
    RequestList ended_;
};

} // namespace nagi::llc
