/* LLC in an MPI program. MPI carries the addresses here, which works under any launcher.
 * Under one that has PMIx, llc_init() does the same.
 *
 *     mpicc beside-mpi.c $(pkg-config --cflags --libs llc) && mpirun -np 4 ./a.out */
#include <stdio.h>
#include <stdlib.h>

#include <llc.h>
#include <mpi.h>

static void check(int result)
{
    if (result < 0) {
        fprintf(stderr, "beside-mpi: %s\n", llc_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static llc_context* open_for(MPI_Comm communicator, int size)
{
    llc_context* llc;
    llc_address own, *all = calloc(size, sizeof own);
    check(llc_open(&llc));
    check(llc_own_address(llc, &own));
    MPI_Allgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, communicator);
    for (int rank = 0; rank < size; rank++)
        check(llc_add_peer(llc, &all[rank]));
    free(all);
    return llc;
}

int main(int argc, char** argv)
{
    int rank, size, from_llc = -1, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    llc_context* const llc = open_for(MPI_COMM_WORLD, size);

    /* The message travels while this rank is in MPI. */
    llc_request* receive;
    check(llc_receive(llc, (rank + size - 1) % size, 0, 0, &from_llc, sizeof from_llc, &receive));
    check(llc_send(llc, (rank + 1) % size, 0, &rank, sizeof rank, NULL));
    MPI_Barrier(MPI_COMM_WORLD);
    check(llc_wait(llc, receive, NULL));

    MPI_Reduce(&from_llc, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks, sum %d\n", size, sum);
    check(llc_close(llc));
    MPI_Finalize();
}
