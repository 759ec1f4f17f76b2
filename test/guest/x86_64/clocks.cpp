// A card's clocks beside the host's, and the vDSO that reads them.
#include "test/guest/probes/counters.h"

#include <algorithm>
#include <dlfcn.h>
#include <execinfo.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/timex.h>

#include "ihk/abi/clock.h"

namespace {

constexpr long hour = 3600 * second, beat = second / 4;
constexpr clockid_t fine_clocks[] = {CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME, CLOCK_BOOTTIME,
                                     CLOCK_TAI};

auto* const clock_page = reinterpret_cast<nagi_clock_page*>(NAGI_CLOCK_PAGE);

long now_by_call(clockid_t clock)
{
    timespec time;
    OK(syscall(SYS_clock_gettime, clock, &time));
    return time.tv_sec * second + time.tv_nsec;
}

// A process of Linux's that tells the time.
class Host {
public:
    Host()
    {
        spawn([&] {
            OK(dup2(questions_.reader, 0));
            OK(dup2(answers_.writer, 1));
            OK(close(questions_.writer));
            exec_role_on_linux("tell_time");
        });
        time_by(CLOCK_MONOTONIC);
    }

    void check_agreement() const
    {
        for (const clockid_t clock : fine_clocks) {
            const long bound = clock_page->most_lead_ns, before = now(clock), told = time_by(clock);
            WITHIN(told, before - std::max<long>(bound, clock_page->most_lead_ns), now(clock));
        }
        for (const clockid_t clock : {CLOCK_MONOTONIC_COARSE, CLOCK_REALTIME_COARSE}) {
            const long told = time_by(clock);
            AT_LEAST(now(clock), told);
        }
    }

    void check_agreement_for(long span) const
    {
        for (const long end = now() + span; now() < end;)
            check_agreement();
    }

private:
    long time_by(clockid_t clock) const
    {
        long time = 0;
        questions_.send(static_cast<char>(clock));
        EQ(read(answers_.reader, &time, sizeof time), sizeof time);
        return time;
    }

    Pipe questions_, answers_;
};

void check_call_and_vdso_agree()
{
    for (const clockid_t clock : fine_clocks) {
        const long before = now(clock), by_call = now_by_call(clock);
        WITHIN(by_call, before, now(clock));
    }
    timeval day;
    const long before = now(CLOCK_REALTIME_COARSE);
    OK(syscall(SYS_gettimeofday, &day, nullptr));
    const long whole = syscall(SYS_time, nullptr);
    WITHIN(day.tv_sec * 1'000'000 + day.tv_usec, before / 1000, now(CLOCK_REALTIME) / 1000);
    WITHIN(whole, before / second, time(nullptr));
}

void read_all_clocks()
{
    timeval day;
    struct timezone zone;
    timespec resolution;
    unsigned cpu = 0, node = 0;
    for (const clockid_t clock : fine_clocks)
        now(clock);
    now(CLOCK_MONOTONIC_COARSE);
    now(CLOCK_REALTIME_COARSE);
    OK(gettimeofday(&day, &zone));
    OK(time(nullptr));
    OK(clock_getres(CLOCK_MONOTONIC, &resolution));
    OK(getcpu(&cpu, &node));
}

long entries()
{
    const nagi_core_counters counters = core_counters();
    return counters.syscalls + counters.faults + counters.interrupts;
}

// Each correction raises it by two.
uint32_t version_now() { return __atomic_load_n(&clock_page->version, __ATOMIC_RELAXED); }

void set_tick(long microseconds)
{
    timex change = {.modes = ADJ_TICK, .tick = microseconds};
    OK(adjtimex(&change));
}

} // namespace

ROLE(tell_time)
{
    for (char clock = 0; read(0, &clock, 1) == 1;) {
        const long time = now(clock);
        EQ(write(1, &time, sizeof time), sizeof time);
    }
}

CASE(clocks_lead_the_hosts_by_no_more_than_the_bound)
{
    Host().check_agreement_for(2 * beat);
    check_call_and_vdso_agree();
    printf("# the bound is %llu ns\n", clock_page->most_lead_ns);
    fflush(stdout);
}

CASE(clocks_never_go_back_while_they_are_steered)
{
    std::atomic<long> latest[2] = {};
    const uint32_t version = version_now();
    in_threads(2, [&](int index) {
        pin(cpu_at(index));
        for (unsigned turn = 0; version_now() - version < 6; turn++) {
            const long seen = latest[turn % 2], time = now(turn % 2 ? CLOCK_MONOTONIC_RAW : CLOCK_MONOTONIC);
            AT_LEAST(time, seen);
            latest[turn % 2] = time;
        }
    });
}

// The first turns take the faults, and any interrupt that was still on its way.
CASE(reading_the_clocks_does_not_enter_the_lwk)
{
    pin(cpu_at(0));
    long taken = 0;
    for (const long span : {millisecond, 100 * millisecond, 2 * beat}) {
        const long before = entries();
        for (const long end = now() + span; now() < end;)
            read_all_clocks();
        taken = entries() - before;
    }
    EQ(taken, 1); // The call that counts.
}

CASE(waits_that_linux_times_do_not_end_early)
{
    const int timer = OK(timerfd_create(CLOCK_MONOTONIC, 0));
    for (int round = 0; round < 20; round++) {
        const long end = now() + 2 * millisecond;
        const itimerspec times = {{}, as_timespec(end)};
        uint64_t expirations = 0;
        OK(timerfd_settime(timer, TFD_TIMER_ABSTIME, &times, nullptr));
        OK(read(timer, &expirations, sizeof expirations));
        const long woken = now();
        AT_LEAST(woken, end);
        EQ(poll(nullptr, 0, 2), 0);
        AT_LEAST(now(), woken + 2 * millisecond);
    }
}

CASE(a_new_date_and_zone_arrive_at_once)
{
    const Host host;
    for (const long shift : {hour, -hour}) {
        const long date = now(CLOCK_REALTIME) + shift;
        const timeval wanted = {date / second, date % second / 1000};
        struct timezone zone = {0, shift > 0}, by_call = {-1, -1};
        OK(syscall(SYS_settimeofday, &wanted, &zone));
        WITHIN(now(CLOCK_REALTIME), date - 1000, date + hour / 2);
        timeval day;
        zone = by_call;
        OK(gettimeofday(&day, &zone));
        OK(syscall(SYS_gettimeofday, nullptr, &by_call));
        EQ(zone.tz_dsttime, shift > 0);
        EQ(by_call.tz_dsttime, shift > 0);
        host.check_agreement();
    }
}

// 5% is about what chrony takes to correct a large error.
CASE(clocks_follow_a_slew)
{
    const Host host;
    for (const long tick : {10'500, 10'000}) {
        set_tick(tick);
        const uint32_t version = version_now();
        AWAIT(version_now() - version >= 6);
        host.check_agreement_for(beat / 2);
    }
}

CASE(clocks_follow_a_time_namespace)
{
    const long began = now(), booted = now(CLOCK_BOOTTIME);
    const auto check_shift = [&](long shift) {
        WITHIN(now() - began, shift, shift + hour / 2);
        WITHIN(now(CLOCK_BOOTTIME) - booted, 2 * shift, 2 * shift + hour / 2);
        check_call_and_vdso_agree();
    };
    const int first = OK(open("/proc/self/ns/time", O_RDONLY));
    OK(unshare(CLONE_NEWTIME));
    write_file("/proc/self/timens_offsets", "monotonic 3600 0\nboottime 7200 0\n");
    check_shift(0);
    EXITS(spawn([&] {
              check_shift(hour);
              Host().check_agreement();
          }),
          0);
    OK(setns(OK(open("/proc/self/ns/time_for_children", O_RDONLY)), CLONE_NEWTIME));
    check_shift(hour);
    OK(setns(first, CLONE_NEWTIME));
    check_shift(0);
}

CASE(a_thread_without_the_cycle_counter_asks_the_lwk)
{
    OK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
    read_all_clocks();
    EQ(fault_of([](void*) { __builtin_ia32_rdtsc(); }), SIGSEGV);
}

CASE(programs_can_read_only_the_clock_page_and_cannot_write_it)
{
    EQ(write_fault(clock_page), SIGSEGV);
    EQ(read_fault(clock_page + 1), SIGSEGV);
    EQ(read_fault(clock_page - 1), SIGSEGV);
    FAILS(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, clock_page), EFAULT);
}

CASE(the_vdso_has_linuxs_names_and_resolutions)
{
    void* const vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    CHECK(vdso);
    for (const char* name : {"clock_gettime", "gettimeofday", "time", "clock_getres", "getcpu"})
        CHECK(dlvsym(vdso, name, "LINUX_2.6") && dlvsym(vdso, text("__vdso_%s", name), "LINUX_2.6"));
    for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC_COARSE, CLOCK_THREAD_CPUTIME_ID}) {
        timespec own, linuxs;
        OK(clock_getres(clock, &own));
        OK(syscall(SYS_clock_getres, clock, &linuxs));
        EQ(own.tv_nsec, linuxs.tv_nsec);
    }

    const char* const maps = read_file("/proc/self/maps");
    const char* const line = strstr(maps, text("%lx-", getauxval(AT_SYSINFO_EHDR)));
    CHECK(line);
    EQ(strstr(maps, "[vdso]\n") + strlen("[vdso]"), strchr(line, '\n'));
    CHECK(!strstr(strchr(line, '\n'), "[vdso]"));
}

CASE(a_backtrace_leads_out_of_the_vdso)
{
    static void* caller;
    caller = __builtin_return_address(0);
    handle(SIGSEGV, [](int) {
        void* frames[16];
        _exit(std::count(frames, frames + backtrace(frames, 16), caller) == 1 ? 0 : 1);
    });
    EXITS(spawn([] {
              clock_gettime(CLOCK_MONOTONIC, reinterpret_cast<timespec*>(map(page, PROT_NONE)));
              _exit(2);
          }),
          0);
}
