// Threads: what each has for itself, and how they share cores.
#include "test/guest/this/vectors.h"

#include <cfenv>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/fsuid.h>

namespace {

long membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0); }

} // namespace

CASE(threads_have_their_own_ids_and_storage)
{
    static thread_local int mine = 7;
    const pid_t process = getpid();
    pid_t ids[4];
    Counter arrived = 0;
    in_threads(4, [&](int index) {
        EQ(mine, 7);
        mine = index;
        ids[index] = gettid();
        arrived++;
        AWAIT(arrived == 4);
        EQ(mine, index);
        EQ(getpid(), process);
        CHECK(ids[index] != process && ids[index] != ids[(index + 1) % 4]);
    });
    EQ(mine, 7);
    AWAIT(tgkill(process, ids[0], 0) == -1 && errno == ESRCH);
}

CASE(hundred_threads_finish_and_use_every_cpu)
{
    const cpu_set_t cpus = allowed_cpus();
    static Counter visited[CPU_SETSIZE], visited_count;
    pthread_barrier_t all_alive;
    pthread_barrier_init(&all_alive, nullptr, 100);
    in_threads(100, [&](int) {
        pthread_barrier_wait(&all_alive);
        do {
            const int cpu = OK(sched_getcpu());
            CHECK(CPU_ISSET(cpu, &cpus));
            if (!visited[cpu].exchange(1))
                visited_count++;
        } while (visited_count < CPU_COUNT(&cpus));
    });
}

CASE(threads_come_and_go)
{
    Counter runs = 0;
    for (int round = 0; round < rounds(); round++)
        in_threads(10, [&](int) { runs++; });
    EQ(runs, 10 * rounds());
}

CASE(spinners_share_a_core_fairly)
{
    constexpr long share = 200 * millisecond;
    pin(cpu_at(0));
    Counter arrived = 0;
    Counter stop = 0;
    in_threads(4, [&](int) {
        for (arrived++; arrived < 4;) {
        }
        const long began = now(CLOCK_THREAD_CPUTIME_ID);
        while (!stop && now(CLOCK_THREAD_CPUTIME_ID) - began < share)
            burn(millisecond);
        stop = 1;
        AT_LEAST(now(CLOCK_THREAD_CPUTIME_ID) - began, share / 8);
    });
}

CASE(sleeps_and_calls_go_on_beside_a_spinner)
{
    pin(cpu_at(0));
    leave_running([] { spin(); });
    const Pipe pipe;
    for (char round = 0; round < 5; round++) {
        nap(millisecond);
        pipe.send(round);
        EQ(pipe.receive(), round);
    }
}

CASE(yield_hands_over_the_core)
{
    pin(cpu_at(0));
    Counter turn = 0;
    in_threads(2, [&](int index) {
        for (int round = 0; round < 10 * rounds(); round++) {
            while (turn % 2 != index)
                OK(sched_yield());
            turn++;
        }
    });
    EQ(turn, 20 * rounds());
}

CASE(an_idle_core_takes_over_a_waiting_thread)
{
    need_two_cpus();
    const cpu_set_t everywhere = allowed_cpus();
    pin(cpu_at(0));
    Counter cpus[2] = {cpu_at(0), cpu_at(0)};
    Counter apart = 0;
    in_threads(2, [&](int index) {
        OK(sched_setaffinity(0, sizeof everywhere, &everywhere));
        while (!apart) {
            cpus[index] = sched_getcpu();
            if (cpus[0] != cpus[1])
                apart = 1;
        }
    });
}

CASE(registers_survive_sharing_a_core)
{
    pin(cpu_at(0));
    static constexpr int roundings[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    Counter stop = 0;
    Counter arrived = 0;
    const pthread_t stopper = start([&] {
        AWAIT(arrived == 3);
        nap(50 * millisecond);
        stop = 1;
    });
    in_threads(3, [&](int index) {
        fesetround(roundings[index]);
        const uint64_t control = cpu::float_control();
        arrived++;
        hold_vectors(index << 20, stop, index ? -1 : SYS_sched_yield);
        EQ(fegetround(), roundings[index]);
        EQ(cpu::float_control(), control);
    });
    join(stopper);
}

CASE(new_thread_inherits_rounding)
{
    fesetround(FE_UPWARD);
    in_threads(1, [](int) { EQ(fegetround(), FE_UPWARD); });
}

CASE(exit_clears_the_tid_word_and_wakes)
{
    static Counter word = 1;
    leave_running([] {
        EQ(syscall(SYS_set_tid_address, &word), gettid());
        nap();
        syscall(SYS_exit, 0);
    });
    while (word)
        syscall(SYS_futex, &word, FUTEX_WAIT, 1, nullptr);
}

CASE(priority_and_policy_belong_to_one_thread)
{
    const int first = getpriority(PRIO_PROCESS, gettid());
    if (first == 19)
        skip("the priority is at its lowest");
    in_threads(1, [&](int) {
        OK(setpriority(PRIO_PROCESS, gettid(), first + 1));
        const sched_param none = {};
        OK(sched_setscheduler(0, SCHED_BATCH, &none));
        EQ(getpriority(PRIO_PROCESS, 0), first + 1);
        EQ(sched_getscheduler(0), SCHED_BATCH);
        EQ(getpriority(PRIO_PROCESS, getpid()), first);
        EQ(sched_getscheduler(getpid()), SCHED_OTHER);
    });
}

CASE(name_and_directory_belong_to_one_thread)
{
    OK(prctl(PR_SET_NAME, "leader"));
    write_file("here", "");
    char name[16];
    in_threads(1, [&](int) {
        OK(prctl(PR_GET_NAME, name));
        SAME_TEXT(name, "leader");
        OK(prctl(PR_SET_NAME, "worker"));
        OK(unshare(CLONE_FS));
        OK(chdir("/"));
    });
    OK(prctl(PR_GET_NAME, name));
    SAME_TEXT(name, "leader");
    OK(access("here", F_OK));
}

CASE(setfsuid_changes_one_thread_and_setuid_all)
{
    need_root();
    write_file("secret", "", 0600);
    in_threads(1, [](int) {
        setfsuid(nobody);
        FAILS(open("secret", O_RDONLY), EACCES);
    });
    OK(open("secret", O_RDONLY));
    const pthread_t spinner = start([] {
        while (getuid() != nobody) {
        }
    });
    const Pipe changed;
    const pthread_t reader = start([&] {
        changed.receive();
        EQ(getuid(), nobody);
    });
    OK(setuid(nobody));
    changed.send();
    join(reader);
    join(spinner);
}

CASE(membarrier_needs_registration)
{
    const long wanted = MEMBARRIER_CMD_PRIVATE_EXPEDITED | MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE;
    EQ(OK(membarrier(MEMBARRIER_CMD_QUERY)) & wanted, wanted);
    FAILS(membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED), EPERM);
    OK(membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED));
    OK(membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
    EXITS(spawn([] { OK(membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)); }), 0);
    FAILS(membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE), EPERM);
    FAILS(membarrier(3), EINVAL);
    FAILS(syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 1, 0), EINVAL);
}

// Each side stores to its own word and then loads the other's. With the barrier, one must see a store.
CASE(membarrier_orders_another_core)
{
    need_two_cpus();
    OK(membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED));
    volatile int stored[2] = {};
    volatile int seen[2] = {};
    Counter arrivals = 0;
    in_threads(2, [&](int side) {
        pin(cpu_at(side));
        for (int round = 1; round <= 4 * rounds(); round++) {
            for (arrivals++; arrivals < 4 * round - 2;) {
            }
            stored[side] = round;
            if (side)
                OK(membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
            seen[side] = stored[1 - side];
            for (arrivals++; arrivals < 4 * round;) {
            }
            CHECK(seen[0] == round || seen[1] == round);
        }
    });
}
