// What is known of a communicator's messages.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "comm/prdma/lanes/protocol.h"
#include "comm/prdma/support/payload.h"

namespace prdma {

class Communicator;
class Inlet;
class Outlet;
class ReceiveLane;
class SendLane;
struct Route;

// The most starts for which a receive waits before it offers a lane again.
inline uint32_t longest_pause = 65536;

// The messages to and from one rank with one tag.
struct Envelope {
    Communicator* comm = nullptr;
    Route* route = nullptr;
    int peer = 0;
    int tag = MPI_ANY_TAG; // Stays so in one that stands for many tags, and gets no lane

    uint64_t sent = 0;
    SendLane* out = nullptr;
    uint32_t persistent_sends = 0;
    std::unique_ptr<Offer> offer = nullptr;

    uint64_t posted = 0; // Receives that have taken a message or will. A wildcard counts once it has ended.
    ReceiveLane* in = nullptr;
    uint32_t persistent_receives = 0;
    uint32_t held = 0;
    uint32_t pause = 0, last_pause = 0;

    bool is_counted() const { return tag != MPI_ANY_TAG; }
    // Whether a receive for it need only be counted.
    bool is_quiet() const { return !in && held == 0; }
    inline void count_send_through_mpi();
    void back_off();
};

// All that passes to and from one rank.
struct Route {
    Outlet* outlet = nullptr;
    Inlet* inlet = nullptr;
    bool needs_token = true;
    Envelope uncounted;
};

void Envelope::count_send_through_mpi()
{
    sent++;
    route->needs_token = true;
}

struct Match {
    int source;
    int tag;

    bool operator==(const Match&) const = default;
    bool is_wild() const { return source == MPI_ANY_SOURCE || tag == MPI_ANY_TAG; }
    bool covers(int its_source, int its_tag) const
    {
        return (source == MPI_ANY_SOURCE || source == its_source) && (tag == MPI_ANY_TAG || tag == its_tag);
    }
};

struct Outcome {
    int source = MPI_ANY_SOURCE;
    int tag = MPI_ANY_TAG;
    size_t size = 0;
    int error = MPI_SUCCESS;

    // Leaves MPI_ERROR alone, as MPI does.
    void describe(MPI_Status* status) const;
};

// A message that came to light as an inlet was closed, and has no receive yet.
struct Held {
    Outcome outcome;
    MPI_Message message = MPI_MESSAGE_NULL; // If MPI still has the data
    Bytes bytes = {};
    uint64_t token = 0; // The one that it follows, until it has been sorted among MPI's messages
    MPI_Request fetching = MPI_REQUEST_NULL;

    // Each begins to take the data from MPI.
    bool is_fetched();
    void fetch();
    Outcome deliver(const Buffer& buffer);
};

struct Tokens {
    int rank;
    uint64_t taken = 0;
    uint64_t sent = 0; // Known once the inlet is closed
};

class Communicator : public std::enable_shared_from_this<Communicator> {
public:
    Communicator(MPI_Comm handle, uint64_t id) : handle(handle), id(id) {}

    Envelope& envelope(int peer, int tag);
    // Each member makes a communicator's children in the same order.
    uint64_t next_child_id();

    void hold(Held message, size_t place);
    const Held* first_held(Match match) const;
    Held take(const Held* message);

    // Calls the error handler, and returns the error.
    int raise(int error) const;

    MPI_Comm handle;      // MPI_COMM_NULL once it is freed
    const uint64_t id;    // The same in all its members
    bool retired = false; // It gets no more lanes, so its counts no longer matter
    bool has_had_persistent_receive = false;
    uint32_t setbacks = 0;
    uint32_t wildcards_watched = 0;
    std::vector<Inlet*> inlets;
    // Each comes before all that MPI has with its envelope, and once it is sorted, from its source.
    std::deque<Held> held;
    std::vector<Tokens> tokens_left; // Of closed inlets whose messages are not sorted
    std::vector<Match> wildcards;    // Of the receives that MPI may still have

private:
    std::unordered_map<uint64_t, Envelope> envelopes_;
    std::unordered_map<int, Route> routes_;
    uint64_t children_ = 0;
};

// Those that have an id. All others are left to MPI.
inline auto& communicators = lasting<std::unordered_map<MPI_Comm, std::shared_ptr<Communicator>>>();

Communicator* find_communicator(MPI_Comm handle);

} // namespace prdma
