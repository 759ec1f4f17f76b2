#include "comm/prdma/support/library.h"

#include <sched.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace prdma {

void fail(const char* action, int error)
{
    std::fprintf(stderr, "prdma: cannot %s: %s\n", action, std::strerror(-error));
    int finalized = 0;
    PMPI_Finalized(&finalized);
    if (!finalized)
        PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    std::abort();
}

// A probe that finds nothing makes MPI do its work. On a communicator of one rank, MPICH's does not.
void drive_mpi()
{
    static int unused_tag = token_tag;
    int found = 0;
    real<PMPI_Iprobe>(0, unused_tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    if (found)
        unused_tag = unused_tag > 0 ? unused_tag - 1 : token_tag;
}

void Spinner::pause()
{
    constexpr unsigned turns_for_each_of_mpi = 16, turns_before_yielding = 1024;
    drive_llc();
    if (++turns_ % turns_for_each_of_mpi != 0)
        return;
    drive_mpi();
    if (turns_ >= turns_before_yielding)
        sched_yield();
}

} // namespace prdma
