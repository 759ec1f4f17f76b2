// Roles for a launcher to start. Rank 0 prints the outcome.
#include <dlfcn.h>

#include "test/guest/llc/ranks.h"

namespace {

void join_job()
{
    WORKS(llc_init(&llc));
    me = llc_rank(llc);
    ranks = llc_size(llc);
}

void use_every_peer()
{
    constexpr size_t size = 100 * KiB;
    char *const own = filled(size, me), *const in = map(size);
    llc_region* region = nullptr;
    llc_key key{}, others{};
    WORKS(llc_register(llc, own, size, LLC_READ_ONLY, &region, &key));
    for (int distance = 0; distance < ranks; ++distance) {
        const int to = (me + distance) % ranks, from = (me + ranks - distance) % ranks;
        llc_request* send = nullptr;
        WORKS(llc_send(llc, to, 0, &key, sizeof key, nullptr));
        WORKS(llc_send(llc, to, 1, own + 8, size - 8, &send));
        WORKS(llc_receive(llc, from, 1, 0, in, size, nullptr));
        HOLDS(in, size - 8, from + 8);
        WORKS(llc_receive(llc, from, 0, 0, &others, sizeof others, nullptr));
        WORKS(llc_get(llc, from, &others, 0, in, size, nullptr));
        HOLDS(in, size, from);
        WORKS(llc_wait(llc, send, nullptr));

        llc_transfer* transfers[2];
        llc_pattern* pattern = nullptr;
        WORKS(llc_declare_send(llc, to, 0, own + 16, size - 16, &transfers[0]));
        WORKS(llc_declare_receive(llc, from, 0, in, size, &transfers[1]));
        WORKS(llc_pattern_create(llc, transfers, 2, &pattern));
        for (int round = 0; round < 3; ++round) {
            memset(in, 0, size);
            WORKS(llc_pattern_start(llc, pattern));
            IDLE_UNTIL(llc_transfer_status(transfers[1], nullptr) != LLC_PENDING);
            HOLDS(in, size - 16, from + 16);
            WORKS(llc_pattern_wait(llc, pattern));
        }
    }
}

void finish(const char* what)
{
    uint64_t relayed = counters().relayed_bytes;
    WORKS(llc_allreduce(llc, &relayed, &relayed, 1, LLC_UINT64, LLC_SUM, nullptr));
    WORKS(llc_close(llc));
    if (me == 0)
        printf("%d ranks %s, and relayed %lu bytes\n", ranks, what, relayed);
}

} // namespace

ROLE(job)
{
    join_job();
    use_every_peer();
    finish("used each other");
}

// The argument gives the order of the two starts and the two ends, such as MLml.
ROLE(job_beside_mpi)
{
    void* const mpi = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
    CHECK(mpi);
    for (const char* step = args[0]; *step; ++step)
        if (*step == 'M')
            EQ(reinterpret_cast<int (*)(int*, char***)>(dlsym(mpi, "MPI_Init"))(nullptr, nullptr), 0);
        else if (*step == 'm')
            EQ(reinterpret_cast<int (*)()>(dlsym(mpi, "MPI_Finalize"))(), 0);
        else if (*step == 'L')
            join_job();
        else
            use_every_peer(), finish("used each other");
}

// The last rank goes, in a way that the launcher does not notice. Nobody has talked to it.
ROLE(job_with_a_death)
{
    join_job();
    if (me == ranks - 1)
        OK(execlp("sh", "sh", "-c", "until [ -e over ]; do sleep 0.2; done", nullptr));
    llc_request* request = nullptr;
    llc_status status{};
    WORKS(llc_receive(llc, LLC_ANY_PEER, 0, 0, nullptr, 0, &request));
    GIVES(llc_wait(llc, request, &status), EPIPE);
    EQ(status.peer, ranks - 1);
    for (int other = 0; other < ranks - 1; ++other)
        WORKS(llc_send(llc, other, 1, nullptr, 0, nullptr));
    for (int other = 0; other < ranks - 1; ++other)
        WORKS(llc_receive(llc, LLC_ANY_PEER, 1, 0, nullptr, 0, nullptr));
    GIVES(llc_close(llc), EPIPE);
    if (me == 0) {
        write_file("over", "");
        printf("%d ranks heard of the death, and went on\n", ranks - 1);
    }
}
