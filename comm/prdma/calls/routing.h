// The way of a plain send or a blocking receive: to MPI, unless a lane is owed it or has left a message for
// it.
#pragma once

#include "comm/prdma/calls/matching.h"
#include "comm/prdma/lanes/outlet.h"

namespace prdma {

[[gnu::cold, gnu::noinline]] inline bool is_truncation(int error)
{
    int error_class = 0;
    PMPI_Error_class(error, &error_class);
    return error_class == MPI_ERR_TRUNCATE;
}

inline bool took_place(int error) { return error == MPI_SUCCESS || is_truncation(error); }

// `through_mpi` makes the program's call, with the destination that it is given.
int route_send(const Buffer& buffer, int to, int tag, MPI_Comm comm, auto through_mpi)
{
    Envelope& envelope = envelope_of(comm, to, tag);
    if (envelope.out && envelope.out->send_if_owed(buffer))
        return through_mpi(MPI_PROC_NULL);
    const int error = through_mpi(to);
    if (took_place(error))
        envelope.count_send_through_mpi();
    return error;
}

// The same for a blocking receive, with a source and a status.
int route_receive(const Buffer& buffer, Match match, MPI_Comm comm, MPI_Status* status, auto through_mpi)
{
    const Way way(comm, match);
    if (way.held && buffer.is_valid()) [[unlikely]] {
        // The send of an exchange may have to wait for this message's sender, and may read this buffer.
        Held held = way.comm->take(way.held);
        held.fetch();
        if (const int error = through_mpi(MPI_PROC_NULL, status); error != MPI_SUCCESS)
            return error;
        const Outcome outcome = held.deliver(buffer);
        outcome.describe(status);
        return way.comm->raise(outcome.error);
    }
    MPI_Status own;
    if (way.counts_wildcard && status == MPI_STATUS_IGNORE)
        status = &own;
    const int error = through_mpi(match.source, status);
    if (!way.counts_wildcard)
        way.envelope->posted += took_place(error);
    else if (error == MPI_SUCCESS)
        envelope_of(comm, status->MPI_SOURCE, status->MPI_TAG).posted++;
    else
        retire(*way.comm);
    return error;
}

} // namespace prdma
