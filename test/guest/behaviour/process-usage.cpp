// What a process is told of its ids and its use of resources, and random bytes.
#include "test/guest/behaviour/support.h"

#include <algorithm>
#include <sys/random.h>
#include <sys/times.h>

namespace {

rusage usage_of(int who)
{
    rusage usage;
    OK(getrusage(who, &usage));
    return usage;
}

long in_ns(timeval time) { return time.tv_sec * second + time.tv_usec * 1000; }
long cpu_time_in(const rusage& usage) { return in_ns(usage.ru_utime) + in_ns(usage.ru_stime); }

} // namespace

CASE(each_thread_has_its_own_ids)
{
    need_root();
    in_threads(1, [](int) {
        OK(syscall(SYS_setresgid, 4, 5, 6));
        OK(syscall(SYS_setresuid, 1, 2, 3));
        uid_t ids[6];
        OK(getresuid(&ids[0], &ids[1], &ids[2]));
        OK(getresgid(&ids[3], &ids[4], &ids[5]));
        for (int index = 0; index < 6; index++)
            EQ(ids[index], index + 1);
        CHECK(getuid() == 1 && geteuid() == 2 && getgid() == 4 && getegid() == 5);
        FAILS(syscall(SYS_getresuid, ids, ids, 8), EFAULT);
    });
    EQ(geteuid(), 0);
}

CASE(ids_follow_a_map_that_another_process_writes)
{
    need_root();
    Counter& stage = *shared<Counter>();
    const pid_t child = spawn([&] {
        stage = 0;
        OK(unshare(CLONE_NEWUSER));
        EQ(getuid(), nobody);
        for (stage = 1; stage != 2;)
            sched_yield();
        CHECK(getuid() == 7 && getgid() == 8 && getuid() == 7);
    });
    AWAIT(stage == 1);
    write_file(text("/proc/%d/uid_map", child), "7 0 1");
    write_file(text("/proc/%d/gid_map", child), "8 0 1");
    stage = 2;
    EXITS(child, 0);
}

CASE(random_bytes_never_repeat_across_fork)
{
    constexpr int children = 4, each = 100, count = (children + 1) * each;
    auto* words = reinterpret_cast<uint64_t*>(map(count * 8, read_write, MAP_SHARED | MAP_ANON));
    const auto draw = [=](int who) {
        for (int index = 0; index < each; index++)
            EQ(syscall(SYS_getrandom, &words[who * each + index], 8, 0), 8);
    };
    draw(children);
    for (int who = 0; who < children; who++)
        EXITS(spawn([=] { draw(who); }), 0);
    draw(children);
    int ones = 0;
    for (int index = 0; index < count; index++)
        ones += __builtin_popcountl(words[index]);
    WITHIN(ones, 31 * count, 33 * count);
    std::sort(words, words + count);
    CHECK(std::adjacent_find(words, words + count) == words + count);
}

CASE(getrandom_checks_its_flags_and_stops_at_a_bad_page)
{
    char* memory = map(2 * page);
    OK(mprotect(memory + page, page, PROT_READ));
    FAILS(syscall(SYS_getrandom, memory, 8, 8), EINVAL);
    FAILS(syscall(SYS_getrandom, memory, 8, GRND_RANDOM | GRND_INSECURE), EINVAL);
    FAILS(syscall(SYS_getrandom, memory + page, 8, 0), EFAULT);
    EQ(syscall(SYS_getrandom, nullptr, 0, GRND_NONBLOCK), 0);
    EQ(syscall(SYS_getrandom, memory + 64, 2 * page, GRND_RANDOM), page - 64);
    IS_ZERO(memory, 64);
}

CASE(a_process_keeps_the_time_of_its_ended_threads)
{
    Counter ended = 0;
    long last = now(CLOCK_PROCESS_CPUTIME_ID);
    const long start_time = last;
    for (int round = 1; round <= 4; round++) {
        const pthread_t worker = start([&] {
            burn(10 * millisecond);
            ended++;
        });
        for (long end = 0; end == 0 || now() < end; sched_yield()) {
            const long time = now(CLOCK_PROCESS_CPUTIME_ID);
            AT_LEAST(time, last);
            last = time;
            end = end == 0 && ended == round ? now() + 5 * millisecond : end;
        }
        join(worker);
    }
    AT_LEAST(last - start_time, 40 * millisecond);
    AT_LEAST(cpu_time_in(usage_of(RUSAGE_SELF)) - cpu_time_in(usage_of(RUSAGE_THREAD)), 35 * millisecond);
}

CASE(the_clock_of_a_thread_counts_its_calls)
{
    const int zeros = OK(open("/dev/zero", O_RDONLY));
    char* memory = map(MiB);
    const long before = now(CLOCK_THREAD_CPUTIME_ID);
    const rusage first = usage_of(RUSAGE_THREAD);
    while (in_ns(usage_of(RUSAGE_THREAD).ru_stime) - in_ns(first.ru_stime) < 30 * millisecond)
        EQ(read(zeros, memory, MiB), MiB);
    AT_LEAST(now(CLOCK_THREAD_CPUTIME_ID) - before, 25 * millisecond);
}

CASE(every_thread_sees_a_child_that_has_been_reaped)
{
    rusage of_child;
    const pid_t child = spawn([] {
        touch(map(8 * MiB), 8 * MiB);
        burn(30 * millisecond);
    });
    EQ(cpu_time_in(usage_of(RUSAGE_CHILDREN)), 0);
    in_threads(1, [&](int) { EQ(wait4(child, nullptr, 0, &of_child), child); });
    const rusage children = usage_of(RUSAGE_CHILDREN);
    AT_LEAST(cpu_time_in(children), 29 * millisecond);
    WITHIN(cpu_time_in(children) - cpu_time_in(of_child), -20 * millisecond, 20 * millisecond);
    AT_LEAST(children.ru_maxrss, 7 * KiB);
    tms ticks;
    times(&ticks);
    EQ(ticks.tms_cutime, in_ns(children.ru_utime) / (10 * millisecond));
    FAILS(getrusage(5, &of_child), EINVAL);
}

CASE(usage_counts_shared_memory_and_sleeps)
{
    const rusage before = usage_of(RUSAGE_SELF);
    touch(map(16 * MiB, read_write, MAP_SHARED | MAP_ANON), 16 * MiB);
    nap();
    const rusage later = usage_of(RUSAGE_SELF);
    AT_LEAST(later.ru_maxrss, 14 * KiB);
    AT_LEAST(later.ru_minflt - before.ru_minflt, 1);
    AT_LEAST(later.ru_nvcsw - before.ru_nvcsw, 1);
}

ROLE(check_time_before_exec)
{
    AT_LEAST(now(CLOCK_THREAD_CPUTIME_ID), 19 * millisecond);
    AT_LEAST(now(CLOCK_PROCESS_CPUTIME_ID) - now(CLOCK_THREAD_CPUTIME_ID), 15 * millisecond);
    AT_LEAST(cpu_time_in(usage_of(RUSAGE_CHILDREN)), 19 * millisecond);
}

CASE(exec_keeps_the_time_of_threads_and_children)
{
    EXITS(spawn([] {
              in_threads(1, [](int) { burn(20 * millisecond); });
              EXITS(spawn([] { burn(20 * millisecond); }), 0);
              burn(20 * millisecond);
              exec_role("check_time_before_exec");
          }),
          0);
}

CASE(times_keeps_step_with_the_clock)
{
    const long began = now();
    const clock_t first = times(nullptr);
    nap(50 * millisecond);
    const clock_t ticks = times(nullptr) - first;
    WITHIN(ticks, 3, (now() - began) / (10 * millisecond) + 2);
}
