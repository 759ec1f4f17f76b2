// An MPI program that another loads, as Python does: its MPI is not among the process's global libraries.
#include <mpi.h>

extern "C" int run()
{
    MPI_Init(nullptr, nullptr);
    int rank = 0, out = 0, in = 0, wrong = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Request requests[2];
    MPI_Recv_init(&in, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(&out, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
    for (out = 0; out < 40; out++) {
        MPI_Status statuses[2];
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, statuses);
        wrong += in != out;
    }
    MPI_Finalize();
    return wrong;
}
