// Roles for the copies that mcexec --pvas starts.
#include "mcexec/include/nagi/pvas.h"
#include "test/guest/probes/counters.h"

namespace {

struct Facts {
    pid_t pid;
    int* global;
    char* heap;
    char* stack;
    void* libc_data;
    cpu_set_t cores;
};

int global = 0;

Facts& facts_of(int rank) { return *static_cast<Facts*>(pvas_lookup(rank, "facts")); }
void meet() { OK(pvas_barrier()); }

} // namespace

ROLE(own_and_shared)
{
    const int rank = pvas_rank(), next = (rank + 1) % pvas_size();
    EQ(pvas_size(), atoi(args[0]));
    char on_stack[64];
    fill(on_stack, sizeof on_stack, rank);
    global = rank;
    Facts own{getpid(), &global, static_cast<char*>(OK(sbrk(MiB))), on_stack, stdout, allowed_cpus()};
    fill(own.heap, MiB, rank);
    CHECK(!pvas_lookup(rank, "facts") && !pvas_lookup(-1, "facts") && !pvas_lookup(pvas_size(), "facts"));
    OK(pvas_publish("facts", nullptr));
    OK(pvas_publish("facts", &own));
    EQ(OK(open("/dev/null", O_RDONLY)), 3);
    if (rank % 2)
        count_signal(SIGUSR1);
    else
        signal(SIGUSR1, SIG_IGN);
    meet();

    const Facts& other = facts_of(next);
    EQ(*other.global, next);
    HOLDS(other.heap, MiB, next);
    HOLDS(other.stack, sizeof on_stack, next);
    CHECK(next == rank || (other.pid != own.pid && other.libc_data != own.libc_data));
    CHECK(pvas_size() != 2 || !CPU_EQUAL(&other.cores, &own.cores));
    const Pipe pipe;
    char copy[64];
    EQ(write(pipe.writer, other.heap, sizeof copy), sizeof copy);
    EQ(read(pipe.reader, copy, sizeof copy), sizeof copy);
    HOLDS(copy, sizeof copy, next);
    OK(kill(other.pid, SIGUSR1));
    AWAIT(caught[SIGUSR1] == rank % 2);
    in_threads(2, [&](int) { EQ(pvas_rank(), rank); });
    SAME_TEXT(link_target("/proc/self/exe"), own_path);
    if (rank == 1)
        EXITS(spawn([&] {
                  touch(static_cast<char*>(OK(sbrk(page))), page);
                  HOLDS(other.heap, MiB, next);
              }),
              0);
    meet();
    printf("rank %d\n", rank);
}

// All but the last rank exit while their other threads map and unmap.
ROLE(outlive)
{
    const int rank = pvas_rank(), last = pvas_size() - 1;
    char* heap = static_cast<char*>(malloc(MiB));
    fill(heap, MiB, rank);
    OK(pvas_publish("heap", heap));
    static const int file = OK(open(own_path, O_RDONLY));
    static constexpr auto churn = [] { OK(munmap(map(page, PROT_READ, MAP_PRIVATE, file), page)); };
    leave_running([] {
        for (;;)
            churn();
    });
    meet();
    if (rank != last)
        exit(rank == 0 ? 0 : 7);
    FAILS(pvas_barrier(), ESRCH);
    FAILS(pvas_barrier(), ESRCH);
    for (int other = 0; other < last; other++)
        AWAIT(kill(pvas_find_group()->pids[other], 0) != 0);
    for (int other = 0; other < last; other++) {
        churn();
        HOLDS(pvas_lookup(other, "heap"), MiB, other);
    }
    printf("outlived\n");
}

ROLE(crash)
{
    meet();
    if (pvas_rank() == 1)
        cpu::run_undefined_instruction();
    spin();
}

ROLE(wait)
{
    meet();
    if (pvas_rank() == 0)
        dprintf(1, "ready\n");
    idle();
}

// Rank 0 prints the switches and the changes of page table on a core that two ranks share.
ROLE(take_turns)
{
    pin(atoi(args[0]));
    meet();
    meet();
    const auto before = core_counters();
    for (int round = 0; round < 100; round++)
        meet();
    const auto after = core_counters();
    meet();
    if (pvas_rank() == 0)
        printf("%d %llu\n", after.switches - before.switches >= 100, after.table_loads - before.table_loads);
}

// Prints the system calls of an exchange with both neighbours.
ROLE(halo)
{
    const int rank = pvas_rank(), next = (rank + 1) % pvas_size();
    char* own = static_cast<char*>(malloc(MiB));
    OK(pvas_publish("field", own));
    meet();
    const void* theirs = pvas_lookup(next, "field");
    const auto before = core_counters();
    for (int step = 0; step < 10; step++) {
        fill(own, MiB, rank + step);
        meet();
        HOLDS(theirs, MiB, next + step);
        meet();
    }
    printf("%llu\n", core_counters().syscalls - before.syscalls - 1);
}
