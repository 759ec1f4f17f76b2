// Who runs where, and for how long.
#include <linux/membarrier.h>

#include "test/machine/programs.h"

namespace sim {
namespace {

uint64_t affinity_of(int tid)
{
    const uint64_t mask = pushed(0L);
    EQ(call(__NR_sched_getaffinity, tid, 8, mask), 8);
    return load(mask);
}

// Two threads compute on one core. Returns how much the second did for each unit of the first's.
double share_with(nagi_priority second)
{
    std::array<long, 2> done{};
    pin_to(0);
    const Time end = now() + 300 * millisecond;
    in_threads(2, [&](unsigned index) {
        if (index == 1)
            own_shadow().set_priority(second);
        for (; now() < end; done[index]++)
            compute(500 * microsecond);
    });
    return static_cast<double>(done[1]) / static_cast<double>(std::max(done[0], 1L));
}

} // namespace

SCENARIO(a_core_with_one_thread_takes_no_interrupt, 15)
{
    bool is_over = false;
    Process& neighbour = launch({.first_core = 1, .core_count = 2}, [&] {
        in_threads(3, [&](unsigned) {
            for (; !is_over; nap(500 * microsecond))
                unmap(map(4 * page_size, anonymous | MAP_POPULATE), 4 * page_size);
        });
    });
    run({.core_count = 1}, [&] {
        const uint64_t before = pushed(nagi_core_counters{}), after = pushed(nagi_core_counters{});
        compute(10 * millisecond);
        EQ(call(NAGI_SYS_CORE_COUNTERS, before, sizeof(nagi_core_counters)), sizeof(nagi_core_counters));
        compute(20 * millisecond);
        call(NAGI_SYS_CORE_COUNTERS, after, sizeof(nagi_core_counters));
        EQ(fetched<nagi_core_counters>(after).interrupts, fetched<nagi_core_counters>(before).interrupts);
    });
    is_over = true;
    EQ(await(neighbour), 0);
}

SCENARIO(threads_share_a_core_by_their_priorities, 10)
{
    run([] {
        const double equal = share_with({1024, 0, 0}), nice = share_with({3 * 1024, 0, 0}),
                     urgent = share_with({0, 1, 0});
        CHECK(equal > 0.7 && equal < 1.4);
        CHECK(nice > 0.2 && nice < 0.5);
        CHECK(urgent > 5);
    });
}

SCENARIO(no_core_stays_idle_while_threads_wait, 30)
{
    run([] {
        std::set<unsigned> used;
        in_threads(7, [&](unsigned) {
            for (int turn = 0; turn < 4; turn++) {
                compute(below(3 * millisecond));
                used.insert(own_core());
            }
        });
        EQ(used.size(), cores.size());
    });
}

SCENARIO(an_affinity_is_never_empty, 100)
{
    run([] {
        const int first = static_cast<int>(call(__NR_gettid));
        bool is_over = false;
        const Thread other = start([&] {
            pin_to(2);
            for (const uint64_t mask = pushed(cpu_bit(1)); !is_over; compute(below(10 * microsecond)))
                EQ(call(__NR_sched_setaffinity, first, 8, mask), 0);
        });
        for (int turn = 0; turn < 20; turn++) {
            pin_to(0);
            CHECK(affinity_of(0) != 0);
        }
        is_over = true;
        join(other);
    });
}

SCENARIO(an_affinity_reaches_a_child_and_outlasts_exec, 15)
{
    linux_kernel.answers[__NR_sched_setaffinity] = -EINVAL;
    run([] {
        bool is_set = false;
        const int child = fork([&] {
            while (!is_set)
                compute(50 * microsecond);
            execute([] {
                const uint64_t cpu = pushed(0L);
                EQ(call(__NR_getcpu, cpu, 0), 0);
                EQ(load(cpu), record_of(2).cpu);
                EQ(affinity_of(0), cpu_bit(2));
            });
        });
        EQ(call(__NR_sched_setaffinity, child, 8, pushed(cpu_bit(2))), 0);
        EQ(affinity_of(child), cpu_bit(2));
        is_set = true;
        expect_status(child, 0);
        EQ(call(__NR_sched_setaffinity, 0, 8, pushed(1L)), -EINVAL);
    });
}

SCENARIO(a_sleep_until_a_date_follows_the_clock, 50)
{
    nagi::boot_record->clock.realtime_offset = 0;
    constexpr long hour = 3600;
    Process& sleeper = launch({}, [&] {
        EQ(call(__NR_clock_nanosleep, CLOCK_REALTIME, TIMER_ABSTIME, pushed(timespec{hour, 0}), 0), 0);
    });
    const Time set_at = now() + below(millisecond << below(4));
    spin_until([&] { return now() >= set_at; });
    nagi::boot_record->clock.realtime_offset = hour * 1'000'000'000;
    if (!sleeper.has_ended())
        sleeper.shadows.front()->wake_for_date();
    EQ(await(sleeper), 0);
}

SCENARIO(a_card_tells_the_time_by_its_own_clocks, 1, {.is_card = true})
{
    constexpr long hour = 3600, second = 1'000'000'000;
    nagi_clock_page& page = nagi::boot_record->card_clock;
    page.raw.later.start_ns = hour * second;
    page.offsets = {2 * hour * second, 3 * hour * second, 4 * hour * second};
    page.minutes_west = 60;
    run([] {
        own_space().record->monotonic_offset = 10 * hour * second;
        own_space().record->boottime_offset = 20 * hour * second;
        const uint64_t room = pushed(timespec{}), zone = pushed(0L);
        for (const auto& [clock, hours] : {std::pair{CLOCK_MONOTONIC, 10},
                                           {CLOCK_MONOTONIC_COARSE, 10},
                                           {CLOCK_MONOTONIC_RAW, 11},
                                           {CLOCK_REALTIME, 2},
                                           {CLOCK_REALTIME_COARSE, 2},
                                           {CLOCK_BOOTTIME, 23},
                                           {CLOCK_TAI, 4}}) {
            EQ(call(__NR_clock_gettime, clock, room), 0);
            EQ(load(room) / hour, hours);
        }
        EQ(call(__NR_gettimeofday, room, zone), 0);
        EQ(load(room) / hour, 2);
        EQ(load(zone), 60);
        EQ(call(__NR_time, 0) / hour, 2);
        EQ(call(__NR_time, 8), -EFAULT);
    });
}

SCENARIO(a_sequence_restarts_when_its_thread_has_moved, 15)
{
    run([] {
        constexpr uint32_t signature = 0x53053053;
        const uint64_t area = map(page_size), code = area + 1024, abort = code + 64;
        store(abort - 8, long{signature} << 32);
        pin_to(0);
        EQ(call(__NR_rseq, area, 32, 0, signature), 0);
        EQ(call(__NR_rseq, area, 32, 0, signature), -EBUSY);
        EQ(fetched<uint32_t>(area + 4), record_of(0).cpu);

        const uint64_t section = pushed(std::array<uint64_t, 4>{0, code, 16, abort}),
                       elsewhere = pushed(cpu_bit(1));
        registers().code = UserAddr{code};
        store(area + 8, static_cast<long>(section));
        call(__NR_sched_setaffinity, 0, 8, elsewhere);
        EQ(registers().code, abort);
        EQ(fetched<uint32_t>(area + 4), record_of(1).cpu);
        EQ(call(__NR_rseq, area, 32, 1, signature), 0);
    });
}

SCENARIO(a_barrier_reaches_every_running_thread, 15)
{
    run([] {
        bool is_running = false, is_over = false;
        pin_to(1);
        const Thread other = start([&] {
            for (is_running = true; !is_over;)
                compute(20 * microsecond);
        });
        for (pin_to(0); !is_running;)
            compute(20 * microsecond);
        EQ(call(__NR_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0), 0);
        for (const int command : {MEMBARRIER_CMD_PRIVATE_EXPEDITED, MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ,
                                  MEMBARRIER_CMD_GLOBAL}) {
            const uint64_t before = record_of(1).counters.shootdowns;
            EQ(call(__NR_membarrier, command, 0), 0);
            EQ(record_of(1).counters.shootdowns, before + 1);
        }
        is_over = true;
        join(other);
    });
}

} // namespace sim
