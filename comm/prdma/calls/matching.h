// What every send, receive and probe does first. It must cost next to nothing while there is no lane.
#pragma once

#include <array>

#include "comm/prdma/lanes/communicator.h"

namespace prdma {

// An integer in MPICH, and in Open MPI a pointer to some hundred bytes.
template <class Handle> uint64_t bits_of(Handle handle)
{
    if constexpr (std::is_pointer_v<Handle>)
        return reinterpret_cast<uintptr_t>(handle) >> 8;
    else
        return static_cast<uint32_t>(handle);
}

// Keeps the last entry for each of some places.
template <class Entry, int bits = 10> class Cache {
public:
    Entry& operator[](uint64_t key) { return entries[key * 0x9e3779b97f4a7c15 >> (64 - bits)]; }

    std::array<Entry, 1 << bits> entries{};
};

struct KnownEnvelope {
    MPI_Comm comm;
    int peer, tag;
    Envelope* envelope;
};

struct PostedReceive {
    MPI_Request handle;
    Envelope* envelope;
};

inline Cache<KnownEnvelope> known_envelopes;
// For MPI_Cancel, which must take a receive out of the count.
inline Cache<PostedReceive> posted_receives;

// Takes the counts of messages that no lane will ever carry. Its communicator is null.
extern Envelope& nowhere;

inline KnownEnvelope& place_of(MPI_Comm comm, int peer, int tag)
{
    return known_envelopes[bits_of(comm) + static_cast<uint32_t>(peer) * 521 + static_cast<uint32_t>(tag)];
}

// Null unless it is in the cache, where no wildcard is.
inline Envelope* known_envelope(MPI_Comm comm, int peer, int tag)
{
    const KnownEnvelope& known = place_of(comm, peer, tag);
    return known.comm == comm && known.peer == peer && known.tag == tag ? known.envelope : nullptr;
}

Envelope& envelope_of(MPI_Comm comm, int peer, int tag);

inline void note_receive(MPI_Request handle, Envelope& envelope)
{
    envelope.posted++;
    posted_receives[bits_of(handle)] = {handle, &envelope};
}

// Closes the lanes that a receive or a probe could match. Returns the held message that it matches, if any.
const Held* make_way(Communicator& comm, Match match);

// What lies before a receive or a probe that no lane will serve.
struct Way {
    Way(MPI_Comm handle, Match match);

    Envelope* envelope = &nowhere;
    Communicator* comm = nullptr; // Set at least if one of the next two is
    bool counts_wildcard = false;
    const Held* held = nullptr;
};

// Leaves a communicator's messages to MPI for good.
void retire(Communicator& comm);
void retire_all();
// Those that are yet to be made too.
void retire_for_good();

void add_communicator(MPI_Comm handle, uint64_t id);
void forget_communicator(Communicator& comm);

} // namespace prdma
