// What perf events cost a job, and the counters that mcexec and the administrator keep.
#include "ihk/abi/admin.h"
#include "mcexec/record/work.h"
#include "nagi_build_id.h"
#include "test/guest/behaviour/events.h"
#include "test/guest/probes/counters.h"

namespace {

constexpr long work = 200 * millisecond;

// The first round may have to fetch pages.
void expect_silence()
{
    pin(cpu_at(0));
    burn(millisecond);
    const nagi_core_counters before = core_counters();
    burn(work);
    const nagi_core_counters after = core_counters();
    EQ(after.trips - before.trips, 0);
    EQ(after.timer_interrupts - before.timer_interrupts, 0);
}

long ask_instance(nagi_admin_operation operation, const void* data, size_t size, long argument = 0)
{
    static const int instance = OK(open("/dev/mcos0", O_RDONLY));
    nagi_admin_request request{NAGI_BUILD_ID, reinterpret_cast<uint64_t>(data), size, argument};
    return ioctl(instance, NAGI_ADMIN_IOCTL(operation), &request);
}

long instance_count()
{
    long count = -1;
    OK(ask_instance(NAGI_READ_COUNTERS, &count, sizeof count));
    return count;
}

} // namespace

CASE(counting_does_not_disturb_a_thread)
{
    const int event = OK(open_event(software(PERF_COUNT_SW_TASK_CLOCK)));
    expect_silence();
    AT_LEAST(count_of(event), work);
}

// The roles with cycles are for a processor that has counters.
ROLE(count_cycles_in_silence)
{
    const int event = open_cycles();
    expect_silence();
    AT_LEAST(count_of(event), work / 100);
}

CASE(silence_returns_when_sampling_ends)
{
    perf_event_attr wish = software(PERF_COUNT_SW_TASK_CLOCK);
    wish.sample_period = millisecond;
    pin(cpu_at(0));
    const int event = OK(open_event(wish));
    const long before = core_counters().timer_interrupts;
    burn(work / 2);
    AT_LEAST(core_counters().timer_interrupts - before, 5);
    OK(close(event));
    expect_silence();
}

CASE(a_shadows_polling_and_sleeping_are_not_counted)
{
    pin(cpu_at(0));
    perf_event_attr wish = software(PERF_COUNT_SW_TASK_CLOCK);
    wish.sample_period = millisecond;
    OK(open_event(wish));
    const int moves = OK(open_event(software(PERF_COUNT_SW_CPU_MIGRATIONS)));
    const int switches = OK(open_event(software(PERF_COUNT_SW_CONTEXT_SWITCHES)));
    const long before = core_counters().trips;
    burn(work);
    WITHIN(count_of(switches), 0, (core_counters().trips - before) / 2);
    EQ(count_of(moves), 0);
}

ROLE(work)
{
    in_threads(2, [](int) { burn(work); });
}

// The clock stands in for the processor's events, and one that does not exist for what it lacks.
CASE(a_recorder_sums_weighted_events_over_a_job)
{
    const nagi::arch::WeightedEvent clock{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, 1},
        twice{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 2}, unknown{PERF_TYPE_SOFTWARE, 999, 1};
    const nagi::record::WorkCounters counters({{clock, twice}, {clock, unknown}});
    CHECK(!counters.read().operations);
    const pid_t child = spawn([] { exec_role("work"); });
    rusage usage;
    OK(wait4(child, nullptr, 0, &usage));
    const long time = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * second +
                      (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
    WITHIN(counters.read().operations.value_or(0), 3 * 2 * work, 3 * time * 3 / 2);
    CHECK(!counters.read().bytes_read);
}

CASE(an_instance_counts_over_all_threads)
{
    const nagi_counter_wish clock{PERF_COUNT_SW_TASK_CLOCK, PERF_TYPE_SOFTWARE, true};
    OK(ask_instance(NAGI_SET_COUNTERS, &clock, sizeof clock));
    burn(work / 4);
    EQ(instance_count(), 0);
    OK(ask_instance(NAGI_ENABLE_COUNTERS, nullptr, 0, true));
    burn(work);
    EXITS(spawn([] { exec_role("work"); }), 0);
    OK(ask_instance(NAGI_ENABLE_COUNTERS, nullptr, 0, false));
    const long counted = instance_count();
    AT_LEAST(counted, 3 * work);
    burn(work / 4);
    EQ(instance_count(), counted);
    OK(ask_instance(NAGI_SET_COUNTERS, nullptr, 0));
    FAILS(ask_instance(NAGI_ENABLE_COUNTERS, nullptr, 0, true), EINVAL);
}

ROLE(count_the_cycles_of_an_instance)
{
    const int own = open_cycles();
    const nagi_counter_wish cycles{PERF_COUNT_HW_CPU_CYCLES, PERF_TYPE_HARDWARE};
    OK(ask_instance(NAGI_SET_COUNTERS, &cycles, sizeof cycles));
    burn(work);
    const long of_one = count_of(own);
    EXITS(spawn([] { exec_role("work"); }), 0);
    AT_LEAST(instance_count(), 2 * of_one);
    OK(ask_instance(NAGI_SET_COUNTERS, nullptr, 0));
}
