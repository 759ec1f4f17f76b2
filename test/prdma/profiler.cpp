// A tool on MPI's profiling interface.
#include <mpi.h>

#include <cstdio>

static int rounds;

int MPI_Startall(int count, MPI_Request requests[])
{
    rounds++;
    return PMPI_Startall(count, requests);
}

int MPI_Finalize()
{
    std::printf("the profiler saw %d rounds\n", rounds);
    return PMPI_Finalize();
}
