#include "comm/prdma/calls/matching.h"

#include <utility>

#include "comm/prdma/lanes/inlet.h"
#include "comm/prdma/lanes/outlet.h"
#include "comm/prdma/lanes/tokens.h"

namespace prdma {
namespace {

bool are_all_retired = false;

Envelope& make_nowhere()
{
    Route& route = lasting<Route>();
    route.uncounted.route = &route;
    return route.uncounted;
}

void forget_handle(MPI_Comm handle)
{
    for (KnownEnvelope& known : known_envelopes.entries)
        if (known.comm == handle)
            known.envelope = nullptr;
}

} // namespace

Envelope& nowhere = make_nowhere();

Envelope& envelope_of(MPI_Comm handle, int peer, int tag)
{
    if (Envelope* const known = known_envelope(handle, peer, tag))
        return *known;
    Communicator* const comm = peer >= 0 && tag >= 0 ? find_communicator(handle) : nullptr;
    if (comm && tag == token_tag)
        retire(*comm);
    Envelope& envelope = comm ? comm->envelope(peer, tag) : nowhere;
    if (!Match{peer, tag}.is_wild())
        place_of(handle, peer, tag) = {handle, peer, tag, &envelope};
    return envelope;
}

const Held* make_way(Communicator& comm, Match match)
{
    if (match.tag == token_tag)
        retire(comm);
    if (!comm.inlets.empty())
        Inlet::make_way(comm, match);
    if (match.tag == MPI_ANY_TAG && !comm.tokens_left.empty())
        sort_held(comm, match.source);
    return comm.held.empty() ? nullptr : comm.first_held(match);
}

Way::Way(MPI_Comm handle, Match match)
{
    if (!match.is_wild()) {
        envelope = &envelope_of(handle, match.source, match.tag);
        if (!envelope->is_quiet())
            held = make_way(*(comm = envelope->comm), match);
    } else if (match.source != MPI_PROC_NULL && (comm = find_communicator(handle))) {
        held = make_way(*comm, match);
        counts_wildcard = !comm->retired;
    }
}

// Its outlets stop by themselves, as soon as one would need a token.
void retire(Communicator& comm)
{
    comm.retired = true;
    Inlet::close_all(comm);
    sort_held(comm, MPI_ANY_SOURCE);
}

void retire_all()
{
    for (const auto& [handle, comm] : communicators)
        retire(*comm);
}

void retire_for_good()
{
    are_all_retired = true;
    retire_all();
    await_dropped_tokens();
}

void add_communicator(MPI_Comm handle, uint64_t id)
{
    (communicators[handle] = std::make_shared<Communicator>(handle, id))->retired = are_all_retired;
    forget_handle(handle);
}

void forget_communicator(Communicator& comm)
{
    for (PostedReceive& posted : posted_receives.entries)
        if (posted.envelope && posted.envelope->comm == &comm)
            posted.envelope = &nowhere;
    forget_handle(comm.handle);
    // Another thread may have been given the handle already.
    if (const MPI_Comm handle = std::exchange(comm.handle, MPI_COMM_NULL); find_communicator(handle) == &comm)
        communicators.erase(handle);
    Outlet::tidy();
}

} // namespace prdma
