// The requests that are kept beside MPI's, by handle.
#pragma once

#include "comm/prdma/calls/matching.h"
#include "comm/prdma/lanes/request.h"

namespace prdma {

struct KnownRequest {
    MPI_Request handle;
    Request* request; // Null if it is MPI's alone
};

inline Cache<KnownRequest, 12> known_requests;

Request* find_request(KnownRequest& place, MPI_Request handle);

inline Request* request_of(MPI_Request handle)
{
    KnownRequest& known = known_requests[bits_of(handle)];
    if (known.handle == handle) [[likely]]
        return known.request;
    return find_request(known, handle);
}

// For a receive that a held message has served.
MPI_Request make_ended_request(Communicator& comm, const Outcome& outcome);

void watch_wildcard(Communicator& comm, Match match, MPI_Request handle);
// MPI has completed it. Without a status there is no telling whose message it took.
void end_wildcard(Request& request, const MPI_Status* status);

void forget_request(MPI_Request handle);

} // namespace prdma
