/*
 * Two ranks exchange messages. In turn one of them computes meanwhile, and makes no call of MPI's. Each
 * prints how many exchanges ended before it waited, how often the LWK was entered on its core while it
 * computed, and how many of its other threads may run on its CPU.
 */
#define _GNU_SOURCE
#include "relax.h"

#include <dirent.h>
#include <mpi.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { WORDS = 128 << 10, WARM_UP = 2 };
enum { DATA, GREETING }; /* Tags */

/* Each is the last round in which that has happened. The ranks share them, so as to take turns without MPI.
 */
static struct {
    atomic_long posted, computing, exchanged, computed;
} * board;

static long *out, *in;
static double patience;

/* The start of struct nagi_core_counters, which call 740 gives. The call itself is left out. */
static long entries(void)
{
    static long asked;
    struct {
        uint64_t calls, forwarded, faults, interrupts;
    } core;
    return syscall(740, &core, sizeof core) < 0
               ? 0
               : (long)(core.calls + core.faults + core.interrupts) - ++asked;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static int threads_on_own_cpu(void)
{
    DIR* const tasks = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent* task; tasks && (task = readdir(tasks));) {
        const int tid = atoi(task->d_name);
        cpu_set_t cpus;
        count += tid != 0 && tid != getpid() && sched_getaffinity(tid, sizeof cpus, &cpus) == 0 &&
                 CPU_ISSET(sched_getcpu(), &cpus);
    }
    return count;
}

static MPI_Win share_board(int rank)
{
    MPI_Win window;
    MPI_Aint size = rank == 0 ? sizeof *board : 0;
    int unit;
    MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &board, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &board);
    if (rank == 0)
        board->posted = board->computing = board->exchanged = board->computed = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    return window;
}

static void await(const atomic_long* word, long round)
{
    while (*word < round)
        relax();
}

/* Until the word is that of this round, or for so many seconds. Tells which. */
static int compute(const atomic_long* word, long round, double seconds)
{
    for (const double end = now() + seconds; *word != round && now() < end;)
        relax();
    return *word == round;
}

static void start_exchange(int peer, MPI_Request requests[2])
{
    MPI_Irecv(in, WORDS, MPI_LONG, peer, DATA, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, WORDS, MPI_LONG, peer, DATA, MPI_COMM_WORLD, &requests[1]);
}

/*
 * A call of MPI's contends for a lock with the progress thread, whose wake-up may come after the call has
 * returned. That belongs to the call. The greeting shows that the thread has got past it, and only then does
 * the peer move any data.
 */
static long entries_while_computing(int peer, long round, int* is_early)
{
    atomic_long greeting = 0;
    MPI_Request requests[3];
    MPI_Status statuses[3];
    start_exchange(peer, requests);
    MPI_Irecv(&greeting, 1, MPI_LONG, peer, GREETING, MPI_COMM_WORLD, &requests[2]);
    board->posted = round;
    compute(&greeting, round, patience);

    const long before = entries();
    board->computing = round;
    *is_early =
        compute((atomic_long*)&in[WORDS - 1], round, patience) && compute(&board->exchanged, round, patience);
    compute(&board->computed, round, 0.02); /* The progress thread goes on polling. */
    const long entered = entries() - before;

    board->computed = round;
    MPI_Waitall(3, requests, statuses);
    return entered;
}

static void serve(int peer, long round)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    await(&board->posted, round);
    MPI_Send(&round, 1, MPI_LONG, peer, GREETING, MPI_COMM_WORLD);
    await(&board->computing, round);
    start_exchange(peer, requests);
    MPI_Waitall(2, requests, statuses);
    board->exchanged = round;
    await(&board->computed, round);
}

/* overlap [ROUNDS FOR EACH RANK [MOST SECONDS TO COMPUTE FOR A MESSAGE]] */
int main(int count, char** words)
{
    const int rounds = count > 1 ? atoi(words[1]) : 10;
    int rank, early = 0, wrong = 0;
    long entered = 0;
    patience = count > 2 ? atof(words[2]) : 1;
    out = malloc(WORDS * sizeof *out);
    in = calloc(WORDS, sizeof *in);

    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win window = share_board(rank);
    for (long round = 1; round <= 2 * (WARM_UP + rounds); round++) {
        for (int word = 0; word < WORDS; word++)
            out[word] = round;
        if (round % 2 == rank) {
            int is_early;
            const long taken = entries_while_computing(rank ^ 1, round, &is_early);
            if (round > 2 * WARM_UP) {
                entered += taken;
                early += is_early;
            }
        } else {
            serve(rank ^ 1, round);
        }
        for (int word = 0; word < WORDS; word++)
            wrong += in[word] != round;
    }
    printf("wrong=%d early=%d entries=%ld sharing=%d\n", wrong, early, entered, threads_on_own_cpu());
    MPI_Win_free(&window);
    return MPI_Finalize();
}
