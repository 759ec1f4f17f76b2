/*
 * Two ranks exchange messages while they compute, and make no call of MPI's meanwhile. Each prints how many
 * messages came before it waited, how often the LWK was entered on its core while it computed, and how many
 * of its other threads may run on its CPU.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <mpi.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { WORDS = 128 << 10, WARM_UP = 3 };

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

/* overlap [ROUNDS [MOST SECONDS TO COMPUTE IN EACH]] */
int main(int count, char** words)
{
    const int rounds = count > 1 ? atoi(words[1]) : 10;
    const double patience = count > 2 ? atof(words[2]) : 1;
    long *const out = malloc(WORDS * sizeof *out), *const in = calloc(WORDS, sizeof *in);
    int rank, early = 0, wrong = 0;
    long entered = 0;

    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 1; round <= WARM_UP + rounds; round++) {
        const volatile long* const last = &in[WORDS - 1];
        MPI_Request requests[2];
        for (int word = 0; word < WORDS; word++)
            out[word] = round;
        MPI_Irecv(in, WORDS, MPI_LONG, rank ^ 1, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, WORDS, MPI_LONG, rank ^ 1, 0, MPI_COMM_WORLD, &requests[1]);

        const double start = now();
        const long before = entries();
        while (now() < start + (*last == round ? 0.02 : patience))
            __builtin_ia32_pause();
        if (round > WARM_UP) {
            entered += entries() - before;
            early += *last == round;
        }

        MPI_Status statuses[2];
        MPI_Waitall(2, requests, statuses);
        for (int word = 0; word < WORDS; word++)
            wrong += in[word] != round;
    }
    printf("wrong=%d early=%d entries=%ld sharing=%d\n", wrong, early, entered, threads_on_own_cpu());
    return MPI_Finalize();
}
