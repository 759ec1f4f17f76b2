// What a utility thread costs the core that computes. Give the job only one.
#include "arch/this/relax.h"
#include "test/guest/behaviour/utility.h"
#include "test/guest/probes/counters.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/rseq.h>
#include <sys/uio.h>
#include <thread>
#include <xpmem.h>

namespace {

// Computes while a utility thread does each of so many laps, after two that are not counted.
template <class Lap> long entries_during(int laps, Lap lap)
{
    Counter wanted = 0, done = 0;
    const pthread_t thread = start_utility([&] {
        for (; done < laps + 2; done++) {
            while (done == wanted)
                sched_yield();
            lap(done.load());
        }
        while (wanted != 0)
            nap(millisecond);
    });
    const auto compute_until = [&](int lap_count) {
        wanted = lap_count;
        for (const long end = now() + 100 * millisecond; done < lap_count || now() < end;)
            nagi::arch::relax();
        return core_counters();
    };
    const nagi_core_counters before = compute_until(2), after = compute_until(laps + 2);
    wanted = 0;
    join(thread);
    return after.interrupts - before.interrupts + after.faults - before.faults + after.syscalls -
           before.syscalls - 1;
}

const char* place() { return on_lwk() ? "LWK" : "Linux"; }

} // namespace

CASE(polling_costs_nothing)
{
    const Pipe pipe;
    const auto lap = [&](int) {
        pollfd ready{pipe.reader, POLLIN};
        int waiting = 0;
        nap(10'000);
        pipe.send();
        EQ(ppoll(&ready, 1, nullptr, nullptr), 1);
        OK(ioctl(pipe.reader, FIONREAD, &waiting));
        pipe.receive();
        AT_LEAST(now(CLOCK_THREAD_CPUTIME_ID), waiting);
        block({SIGUSR1});
        unblock({SIGUSR1});
    };
    EQ(entries_during(200, lap), 0);
}

CASE(futexes_cost_nothing_unless_the_waiter_is_on_the_lwk)
{
    static Counter unrelated = 0;
    leave_running([] { futex(unrelated, FUTEX_WAIT_PRIVATE, 0); });
    await_waiters(unrelated, 1);
    Counter* const words = reinterpret_cast<Counter*>(map(4 * page));
    Counter& between_processes = *shared<Counter>();
    const auto lap = [&](int index) {
        const timespec span = as_timespec(10'000);
        FAILS(futex(words[index], FUTEX_WAIT_PRIVATE, 0, reinterpret_cast<long>(&span)), ETIMEDOUT);
        FAILS(futex(between_processes, FUTEX_WAIT, 0, reinterpret_cast<long>(&span)), ETIMEDOUT);
        EQ(futex(words[index], FUTEX_WAKE, 1) + futex(between_processes, FUTEX_WAKE, 1), 0);
        for (int word = 0; word < 40; word++)
            EQ(futex(words[40 * index + word], FUTEX_WAKE_PRIVATE, 1), 0);
    };
    EQ(entries_during(100, lap), 0);
}

// Each lap touches pages of each mapping that nobody has touched before.
CASE(copying_costs_nothing)
{
    constexpr size_t part = 64 * KiB, size = 64 * part;
    char *const from = map(size), *const to = map(size),
                *const between = map(size, read_write, MAP_SHARED | MAP_ANON);
    const xpmem_segid_t segment =
        OK(xpmem_make(from, size, XPMEM_PERMIT_MODE, reinterpret_cast<void*>(0600)));
    const xpmem_apid_t permit = OK(xpmem_get(segment, XPMEM_RDWR, XPMEM_PERMIT_MODE, nullptr));
    char* attached = nullptr;
    const auto lap = [&](int index) {
        if (index == 0)
            attached = static_cast<char*>(OK(xpmem_attach({permit, 0}, size, nullptr)));
        const iovec local{to + index * part, part}, remote{between + index * part, part};
        fill(from + index * part, part, index * part);
        memcpy(remote.iov_base, attached + index * part, part);
        EQ(process_vm_readv(getpid(), &local, 1, &remote, 1, 0), part);
    };
    EQ(entries_during(62, lap), 0);
    HOLDS(to, size, 0);
}

CASE(memory_that_is_backed_on_demand_costs_an_entry_for_many_pages)
{
    OK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
    char* const memory = map(1026 * page, read_write, anonymous | MAP_NORESERVE);
    WITHIN(entries_during(1024, [&](int index) { memory[index * page] = 1; }), 1, 1024 / 32);
}

CASE(its_concurrency_id_is_no_other_threads)
{
    const auto own_id = [] {
        constexpr size_t id_offset = 24;
        return *reinterpret_cast<volatile int*>(static_cast<char*>(__builtin_thread_pointer()) +
                                                __rseq_offset + id_offset);
    };
    int on_linux = -1;
    in_utility([&] { on_linux = own_id(); });
    CHECK(!linux_is_at_least(6, 3) || own_id() > on_linux);
}

CASE(mckernels_calls_move_threads)
{
    uti_attr_t stays{};
    EQ(UTI_ATTR_PREFER_LWK(&stays), 0);
    FAILS(syscall(NAGI_SYS_PLACE_NEXT_THREAD, 2, nullptr), EINVAL);
    FAILS(syscall(NAGI_SYS_PLACE_NEXT_THREAD, 1, 8), EFAULT);
    FAILS(syscall(NAGI_SYS_MOVE_TO_LINUX, 8), EFAULT);
    FAILS(syscall(NAGI_SYS_SEND_TO_LINUX, getppid()), ESRCH);
    OK(syscall(NAGI_SYS_PLACE_NEXT_THREAD, 1, nullptr));
    join(start([] { CHECK(!on_lwk()); }));
    join(start([] { CHECK(on_lwk()); }));
    OK(syscall(NAGI_SYS_MOVE_TO_LINUX, &stays));
    CHECK(on_lwk());
    OK(syscall(NAGI_SYS_MOVE_TO_LINUX, nullptr));
    CHECK(!on_lwk());
    EXITS(spawn([] { CHECK(on_lwk()); }), 0);
}

// Computes on the last core, beside calls that need the LWK. Prints the entries.
ROLE(beside_visits)
{
    pin(cpu_at(1));
    printf("%ld\n", entries_during(50, [](int) { OK(syscall(SYS_brk, 0)); }));
}

// Prints where each of four threads runs. The third and the fourth get a name.
ROLE(threads)
{
    const auto report = [] { printf("%s ", place()); };
    join(start(report));
    std::thread(report).join();
    join(start([&] { OK(prctl(PR_SET_NAME, "own-name")), report(); }));
    Counter is_named = 0;
    const pthread_t last = start([&] {
        AWAIT(is_named);
        report();
    });
    EQ(pthread_setname_np(last, "given-name"), 0);
    is_named = 1;
    join(last);
    puts(place());
}

[[gnu::noinline]] static void spin_and_count(volatile long& laps)
{
    for (;;)
        laps = laps + 1;
}

// Crashes while one utility thread computes and another waits in a call.
ROLE(crash)
{
    volatile long laps = 0;
    Counter word = 0;
    (void)start_utility([&] { spin_and_count(laps); });
    (void)start_utility([&] { futex(word, FUTEX_WAIT_PRIVATE, 0); });
    AWAIT(laps > 0);
    await_waiters(word, 1);
    abort();
}
