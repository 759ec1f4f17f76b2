// perf_event_open: counting, with software events.
#include "test/guest/behaviour/events.h"

#include <linux/hw_breakpoint.h>

namespace {

constexpr long work = 120 * millisecond;

long own_time() { return now(CLOCK_THREAD_CPUTIME_ID); }

// Returns how long that took.
long timed_burn()
{
    const long start = own_time();
    burn(work);
    return own_time() - start;
}

} // namespace

CASE(clocks_count_work_and_not_sleep)
{
    for (const int clock : {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CPU_CLOCK}) {
        const int event = OK(open_event(software(clock)));
        const long start = own_time();
        burn(work);
        nap(2 * work);
        ABOUT(count_of(event), own_time() - start);
    }
}

CASE(a_clock_counts_the_time_in_calls)
{
    const int zeros = OK(open("/dev/zero", O_RDONLY));
    char* buffer = map(MiB);
    const int event = OK(open_event(software(PERF_COUNT_SW_TASK_CLOCK)));
    const long start = own_time();
    while (own_time() - start < work)
        EQ(read(zeros, buffer, MiB), MiB);

    // On the LWK the CPU clock also has some of the shadow's polling, which a loaded host stretches.
    WITHIN(count_of(event), work / 4, (own_time() - start) * 3 / 2);
}

CASE(an_event_is_enabled_disabled_and_reset)
{
    perf_event_attr wish = software(PERF_COUNT_SW_TASK_CLOCK);
    wish.disabled = 1;
    const int event = OK(open_event(wish));
    burn(work / 4);
    EQ(count_of(event), 0);
    OK(ioctl(event, PERF_EVENT_IOC_ENABLE, 0));
    const long time = timed_burn();
    OK(ioctl(event, PERF_EVENT_IOC_DISABLE, 0));
    const long counted = count_of(event);
    AT_LEAST(counted, time * 2 / 3);
    burn(work / 4);
    EQ(count_of(event), counted);
    OK(ioctl(event, PERF_EVENT_IOC_RESET, 0));
    EQ(count_of(event), 0);
    OK(prctl(PR_TASK_PERF_EVENTS_ENABLE));
    burn(work / 4);
    AT_LEAST(count_of(event), work / 8);
}

CASE(a_group_counts_faults_switches_and_moves)
{
    need_two_cpus();
    pin(cpu_at(0));
    constexpr long pages = 50, naps = 20, moves = 6;
    char* memory = map(pages * page, read_write, anonymous | MAP_NORESERVE);
    OK(madvise(memory, pages * page, MADV_NOHUGEPAGE));
    perf_event_attr wish = software(PERF_COUNT_SW_TASK_CLOCK);
    wish.disabled = 1;
    wish.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    const int leader = OK(open_event(wish));
    for (const int member : {PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN,
                             PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS})
        OK(open_event(software(member), 0, -1, leader));

    OK(ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
    touch(memory, pages * page);
    for (int round = 0; round < naps; round++)
        nap(10 * millisecond);
    for (int round = 1; round <= moves; round++)
        pin(cpu_at(round));
    burn(work);
    OK(ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));

    struct {
        long size, enabled, running, clock, faults, minor_faults, switches, moves;
    } group;
    EQ(read(leader, &group, sizeof group), sizeof group);
    EQ(group.running, group.enabled);
    ABOUT(group.enabled, group.clock);
    WITHIN(group.faults, pages, pages + 20);
    WITHIN(group.minor_faults, pages - 5, group.faults);
    WITHIN(group.switches, naps / 2, 5 * naps);
    EQ(group.moves, moves);
}

CASE(switches_are_the_kernels)
{
    perf_event_attr wish = software(PERF_COUNT_SW_CONTEXT_SWITCHES);
    wish.exclude_kernel = 1;
    const int event = OK(open_event(wish));
    nap(20 * millisecond);
    EQ(count_of(event), 0);
}

CASE(an_event_of_one_cpu_counts_only_there)
{
    need_two_cpus();
    pin(cpu_at(1));
    const int elsewhere = OK(open_event(software(PERF_COUNT_SW_TASK_CLOCK), 0, cpu_at(0)));
    const int here = OK(open_event(software(PERF_COUNT_SW_TASK_CLOCK), 0, cpu_at(1)));
    const long time = timed_burn();
    AT_LEAST(count_of(here), time * 2 / 3);
    EQ(count_of(elsewhere), 0);
}

CASE(threads_and_children_inherit_an_event)
{
    perf_event_attr wish = software(PERF_COUNT_SW_TASK_CLOCK);
    const int own = OK(open_event(wish));
    wish.inherit = 1;
    const int all = OK(open_event(wish));
    const long start = own_time();
    auto& spent = *shared<std::atomic<long>>();
    const auto contribute = [&] {
        burn(work);
        spent += own_time();
    };
    in_threads(3, [&](int) { contribute(); });
    EXITS(spawn(contribute), 0);
    ABOUT(count_of(all) - count_of(own), spent.load());
    WITHIN(count_of(own), 0, own_time() - start + work / 2);
}

ROLE(work) { burn(work); }

CASE(an_event_starts_at_exec)
{
    const Pipe ready, go;
    const pid_t child = spawn([&] {
        ready.receive();
        burn(work / 4);
        go.send();
        ready.receive();
        exec_role("work");
    });
    perf_event_attr wish = software(PERF_COUNT_SW_TASK_CLOCK);
    wish.disabled = wish.enable_on_exec = 1;
    const int event = OK(open_event(wish, child));
    ready.send();
    go.receive();
    EQ(count_of(event), 0);
    ready.send();
    EXITS(child, 0);
    AT_LEAST(count_of(event), work * 2 / 3);
}

CASE(a_process_that_only_computes_is_counted_until_it_is_killed)
{
    const Pipe started;
    const pid_t child = spawn([&] {
        started.send();
        spin();
    });
    started.receive();
    const int event = OK(open_event(software(PERF_COUNT_SW_TASK_CLOCK), child));
    for (long last = 0, count; last < work; last = count) {
        nap(10 * millisecond);
        count = count_of(event);
    }
    OK(ioctl(event, PERF_EVENT_IOC_DISABLE, 0));
    nap(work);
    const long paused_at = count_of(event);
    nap(work);
    EQ(count_of(event), paused_at);
    OK(ioctl(event, PERF_EVENT_IOC_ENABLE, 0));
    AWAIT(count_of(event) > paused_at + work);
    OK(kill(child, SIGKILL));
    DIES(child, SIGKILL);
    AT_LEAST(count_of(event), paused_at + work);
}

CASE(the_first_page_tells_the_count)
{
    const int event = OK(open_event(software(PERF_COUNT_SW_TASK_CLOCK)));
    FAILS(mmap(nullptr, page, PROT_READ, MAP_PRIVATE, event, 0), EINVAL);
    const auto* first = reinterpret_cast<perf_event_mmap_page*>(map(page, PROT_READ, MAP_SHARED, event));
    const uint32_t version = first->lock;
    burn(work);
    OK(ioctl(event, PERF_EVENT_IOC_DISABLE, 0));
    OK(ioctl(event, PERF_EVENT_IOC_ENABLE, 0));
    CHECK(first->lock != version && first->cap_bit0_is_deprecated && !first->cap_user_rdpmc);
    EQ(first->index, 0);
    const long shown = first->offset;
    WITHIN(shown, work * 2 / 3, count_of(event));
    AT_LEAST(first->time_enabled, work * 2 / 3);
    EQ(write_fault(const_cast<perf_event_mmap_page*>(first)), SIGSEGV);
}

CASE(a_user_gets_what_the_administrator_allows)
{
    need_root();
    write_file("/proc/sys/kernel/perf_event_paranoid", "2");
    const pid_t roots = getpid();
    EXITS(spawn([&] {
              drop_privileges();
              perf_event_attr wish = software(PERF_COUNT_SW_TASK_CLOCK);
              FAILS(open_event(wish), EACCES);
              wish.exclude_kernel = 1;
              FAILS(open_event(wish, roots), EACCES);
              FAILS(open_event(wish, -1, 0), EACCES);
              const int event = OK(open_event(wish));
              burn(work / 4);
              AT_LEAST(count_of(event), work / 8);
          }),
          0);
}

CASE(bad_wishes_are_refused)
{
    FAILS(syscall(SYS_perf_event_open, nullptr, 0, -1, -1, 0), EFAULT);
    FAILS(open_event(software(999)), ENOENT);
    FAILS(open_event(software(PERF_COUNT_SW_TASK_CLOCK), 0, 1 << 20), EINVAL);
    FAILS(open_event(software(PERF_COUNT_SW_TASK_CLOCK), 1 << 30), ESRCH);

    static long watched;
    perf_event_attr wish = software(0);
    wish.type = PERF_TYPE_BREAKPOINT;
    wish.bp_type = HW_BREAKPOINT_W;
    wish.bp_addr = reinterpret_cast<uint64_t>(&watched);
    wish.bp_len = sizeof watched;
    if (on_lwk())
        FAILS(open_event(wish), EOPNOTSUPP);
    else
        OK(open_event(wish));
}
