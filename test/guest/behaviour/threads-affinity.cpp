// Which CPUs a thread may use, and moving between them.
#include "test/guest/this/vectors.h"

namespace {

bool is_pinned(pid_t thread, int cpu)
{
    const cpu_set_t cpus = allowed_cpus(thread);
    return CPU_COUNT(&cpus) == 1 && CPU_ISSET(cpu, &cpus);
}

} // namespace

CASE(raw_affinity_calls)
{
    cpu_set_t cpus;
    memset(&cpus, 0xff, sizeof cpus);
    const long copied = syscall(SYS_sched_getaffinity, 0, sizeof cpus, &cpus);
    WITHIN(copied, sizeof(long), sizeof cpus);
    EQ(copied % sizeof(long), 0);
    EQ(CPU_COUNT(&cpus) - CPU_COUNT_S(copied, &cpus), (sizeof cpus - copied) * 8);
    FAILS(syscall(SYS_sched_getaffinity, 0, 0, &cpus), EINVAL);
    FAILS(syscall(SYS_sched_getaffinity, 0, sizeof cpus - 1, &cpus), EINVAL);
    FAILS(syscall(SYS_sched_getaffinity, 0, sizeof cpus, 8), EFAULT);
    FAILS(sched_getaffinity(INT32_MAX, sizeof cpus, &cpus), ESRCH);
    CPU_ZERO(&cpus);
    FAILS(sched_setaffinity(0, sizeof cpus, &cpus), EINVAL);
    CPU_SET(CPU_SETSIZE - 1, &cpus);
    FAILS(sched_setaffinity(0, sizeof cpus, &cpus), EINVAL);
    CPU_SET(cpu_at(0), &cpus);
    OK(sched_setaffinity(0, sizeof cpus, &cpus));
    CHECK(is_pinned(0, cpu_at(0)));
    OK(sched_setaffinity(0, 64 * KiB, reinterpret_cast<cpu_set_t*>(memset(map(64 * KiB), 0xff, 64 * KiB))));
}

CASE(getcpu_follows_the_mask)
{
    for (int round = 0; round < 2 * rounds(); round++) {
        pin(cpu_at(round));
        unsigned from_call = ~0U;
        unsigned from_vdso = ~0U;
        OK(syscall(SYS_getcpu, &from_call, nullptr, nullptr));
        OK(getcpu(&from_vdso, nullptr));
        EQ(from_call, cpu_at(round));
        EQ(from_vdso, cpu_at(round));
        EQ(sched_getcpu(), cpu_at(round));
    }
}

CASE(threads_inherit_the_mask_and_change_their_own)
{
    pin(cpu_at(1));
    in_threads(1, [](int) {
        CHECK(is_pinned(0, cpu_at(1)));
        pin(cpu_at(0));
        CHECK(is_pinned(gettid(), cpu_at(0)));
        CHECK(is_pinned(getpid(), cpu_at(1)));
    });
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    cpu_set_t cpus = {};
    CPU_SET(cpu_at(0), &cpus);
    pthread_attr_setaffinity_np(&attributes, sizeof cpus, &cpus);
    join(start([] { EQ(sched_getcpu(), cpu_at(0)); }, &attributes));
}

CASE(parent_moves_a_child_process)
{
    auto* where = shared<Counter>();
    *where = -1;
    const pid_t child = spawn([&] {
        for (;;)
            *where = sched_getcpu();
    });
    for (int round = 0; round < rounds(); round++) {
        pin(cpu_at(round), child);
        CHECK(is_pinned(child, cpu_at(round)));
        AWAIT(*where == cpu_at(round));
    }
    OK(kill(child, SIGKILL));
    DIES(child, SIGKILL);
}

CASE(a_waiting_thread_wakes_on_its_new_cpu)
{
    pin(cpu_at(0));
    const Pipe moved;
    Counter id = 0;
    const pthread_t thread = start([&] {
        id = gettid();
        moved.receive();
        EQ(sched_getcpu(), cpu_at(1));
    });
    AWAIT(id);
    nap();
    pin(cpu_at(1), id);
    moved.send();
    join(thread);
}

CASE(moves_under_calls_and_signals_keep_the_vectors)
{
    static Counter handled_on;
    handle(SIGUSR1, [](int) {
        spoil_vectors();
        handled_on = sched_getcpu();
    });
    Counter id = 0;
    Counter stop = 0;
    const pthread_t thread = start([&] {
        id = gettid();
        hold_vectors(5000, stop, SYS_getppid);
    });
    AWAIT(id);
    for (int round = 0; round < 2 * rounds(); round++) {
        handled_on = -1;
        pin(cpu_at(round), id);
        pthread_kill(thread, SIGUSR1);
        AWAIT(handled_on != -1);
        EQ(handled_on, cpu_at(round));
    }
    stop = 1;
    join(thread);
}

CASE(two_who_set_one_mask_leave_the_wish_of_one)
{
    need_two_cpus();
    std::atomic<pid_t> target = 0;
    Counter done = 0;
    const pthread_t other = start([&] {
        pin(cpu_at(1));
        for (target = gettid(); !done;)
            pin(cpu_at(1));
    });
    pin(cpu_at(0));
    AWAIT(target);
    for (int round = 0; round < 100 * rounds(); round++) {
        pin(cpu_at(round % 50 == 0 ? 0 : 1), target);
        const cpu_set_t allowed = allowed_cpus(target);
        EQ(CPU_COUNT(&allowed), 1);
    }
    done = 1;
    join(other);
}

CASE(another_users_process_cannot_be_moved)
{
    need_root();
    const pid_t parent = getpid();
    const cpu_set_t all = allowed_cpus();
    EXITS(spawn([&] {
              drop_privileges();
              FAILS(sched_setaffinity(parent, sizeof all, &all), EPERM);
          }),
          0);
}
