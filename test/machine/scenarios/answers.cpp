// The calls that the LWK answers from what Linux has published.
#include <sys/resource.h>
#include <sys/times.h>

#include <set>

#include "test/machine/programs.h"

namespace sim {
namespace {

Time cpu_time(clockid_t clock, uint64_t room)
{
    EQ(call(__NR_clock_gettime, clock, room), 0);
    const auto time = fetched<timespec>(room);
    return time.tv_sec * 1000 * millisecond + time.tv_nsec;
}

} // namespace

SCENARIO(ids_come_from_linux_only_while_they_are_unknown, 1)
{
    run([] {
        const uint64_t room = map(page_size);
        EQ(call(__NR_getuid), 1000);
        EQ(call(__NR_geteuid), 1001);
        EQ(call(__NR_getgid), 100);
        EQ(call(__NR_getegid), 101);
        EQ(call(__NR_getresuid, room, room + 8, room + 16), 0);
        EQ(load(room + 16), 1002);
        EQ(call(__NR_getresgid, room, room + 8, 0), -EFAULT);
        linux_kernel.answers[__NR_getuid] = 65534;
        own_shadow().ids().are_known = false;
        EQ(call(__NR_getuid), 65534);
    });
}

SCENARIO(the_clock_of_a_process_never_goes_back_as_threads_end, 100)
{
    run([] {
        const uint64_t room = map(page_size);
        int ended = 0;
        for (int count = 0; count < 3; count++) {
            start([&] {
                own_shadow().usage().system_ns = millisecond;
                compute(below(microsecond << below(8)));
                ended++;
            });
        }
        Time last = 0;
        for (int looks = 0; looks < 40; looks += ended == 3, nap(below(8 * microsecond) + 1)) {
            const Time time = cpu_time(CLOCK_PROCESS_CPUTIME_ID, room);
            CHECK(time >= std::exchange(last, time));
        }
        const Time own = cpu_time(CLOCK_THREAD_CPUTIME_ID, room);
        CHECK(own > 0 && cpu_time(CLOCK_PROCESS_CPUTIME_ID, room) >= own + 3 * millisecond);
        EQ(call(__NR_getrusage, RUSAGE_SELF, room), 0);
        EQ(fetched<rusage>(room).ru_stime.tv_usec, 3000);
        EQ(call(__NR_getrusage, RUSAGE_THREAD, room), 0);
        EQ(fetched<rusage>(room).ru_stime.tv_usec, 0);
        own_space().record->usage.children.user_ns = 25 * millisecond;
        CHECK(call(__NR_times, room) >= 0);
        EQ(fetched<tms>(room).tms_cutime, 2);
    });
}

SCENARIO(random_bytes_never_repeat, 5)
{
    std::set<long> seen;
    nagi::boot_record->seed.version++;
    run([&] {
        const auto draw = [&] {
            const uint64_t room = map(2 * page_size), count = 1 + below(600);
            EQ(call(__NR_getrandom, room, 8 * count, 0), static_cast<long>(8 * count));
            for (uint64_t word = 0; word < count; word++)
                CHECK(seen.insert(load(room + 8 * word)).second);
            unmap(room + page_size, page_size);
            EQ(call(__NR_getrandom, room + page_size - 5, 100, 0), 5);
            EQ(call(__NR_getrandom, room + page_size, 100, 0), -EFAULT);
        };
        draw();
        const int child = fork(draw);
        draw();
        expect_status(child, 0);
    });
}

} // namespace sim
