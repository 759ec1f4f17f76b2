// perf_event_open: the processor's counters. Of x86's emulators, none has them.
#include "test/guest/behaviour/samples.h"

namespace {

constexpr long work = 60 * millisecond;

// They are only as steady as the processor's frequency, and as the load of an emulator's host.
long cycles_in(long time)
{
    const int event = open_cycles();
    const long start = now(CLOCK_THREAD_CPUTIME_ID);
    burn(work);
    const long count = count_of(event), taken = now(CLOCK_THREAD_CPUTIME_ID) - start;
    OK(close(event));
    return count * (time / 1000) / (taken / 1000);
}

perf_event_attr cycle_sampler(uint64_t fields, long period)
{
    perf_event_attr wish = sampler(fields, PERF_COUNT_HW_CPU_CYCLES, period);
    wish.type = PERF_TYPE_HARDWARE;
    return wish;
}

} // namespace

CASE(cycles_count_work_and_not_sleep)
{
    const long wanted = cycles_in(work);
    AT_LEAST(wanted, work / 100);
    const int event = open_cycles();
    burn(work);
    nap(3 * work);
    ABOUT(count_of(event), wanted);
    OK(ioctl(event, PERF_EVENT_IOC_DISABLE, 0));
    const long counted = count_of(event);
    burn(work / 4);
    EQ(count_of(event), counted);
    OK(ioctl(event, PERF_EVENT_IOC_RESET, 0));
    EQ(count_of(event), 0);
}

CASE(a_group_parts_the_programs_cycles_from_the_kernels)
{
    perf_event_attr all = hardware(PERF_COUNT_HW_CPU_CYCLES), program = all, kernel = all;
    all.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    all.disabled = program.exclude_kernel = kernel.exclude_user = 1;
    const int leader = open_hardware(all), zeros = OK(open("/dev/zero", O_RDONLY));
    OK(open_event(program, 0, -1, leader));
    OK(open_event(kernel, 0, -1, leader));
    char* const buffer = map(MiB);
    const auto count = [&](bool is_in_kernel, auto step) {
        OK(ioctl(leader, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP));
        OK(ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
        for (const long end = now() + work; now() < end;)
            step();
        OK(ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
        struct {
            long size, enabled, running, all, program, kernel;
        } group;
        EQ(read(leader, &group, sizeof group), sizeof group);
        EQ(group.running, group.enabled);
        WITHIN(group.program + group.kernel, group.all * 3 / 4, group.all * 5 / 4);
        AT_LEAST(is_in_kernel ? group.kernel : group.program, group.all / 2);
    };
    count(false, call_spinner);
    count(true, [&] { EQ(read(zeros, buffer, MiB), MiB); });                               // Linux's.
    count(true, [&] { OK(munmap(map(MiB, read_write, anonymous | MAP_POPULATE), MiB)); }); // The LWK's.
}

CASE(all_counters_count_at_once)
{
    perf_event_attr wish = hardware(PERF_COUNT_HW_CPU_CYCLES);
    wish.exclude_kernel = 1;
    int events[12] = {open_hardware(wish)};
    size_t count = 1;
    while (count < std::size(events) && (events[count] = open_event(wish, 0, -1, events[0])) >= 0)
        count++;
    AT_LEAST(count, 3);
    OK(ioctl(events[0], PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP));
    burn(work);
    OK(ioctl(events[0], PERF_EVENT_IOC_DISABLE, 0));
    const long first = count_of(events[0]);
    AT_LEAST(first, work / 100);
    for (size_t index = 1; index < count; index++)
        WITHIN(count_of(events[index]), first * 9 / 10, first * 11 / 10);
}

CASE(counters_follow_their_thread_and_count_no_other)
{
    need_two_cpus();
    const long wanted = cycles_in(work);
    pin(cpu_at(0));
    leave_running([] { spin(); });
    const int event = open_cycles();
    for (int round = 0; round < 4; round++) {
        pin(cpu_at(round));
        burn(work / 4);
        nap(work / 2);
    }
    ABOUT(count_of(event), wanted);
}

CASE(threads_and_children_inherit_a_counter)
{
    const long wanted = cycles_in(3 * work);
    perf_event_attr wish = hardware(PERF_COUNT_HW_CPU_CYCLES);
    wish.inherit = wish.exclude_kernel = 1;
    const int event = open_hardware(wish);
    in_threads(2, [](int) { burn(work); });
    EXITS(spawn([] { burn(work); }), 0);
    ABOUT(count_of(event), wanted);
}

CASE(the_cycles_of_another_process_are_counted_while_it_computes)
{
    const long wanted = cycles_in(work);
    const Pipe started;
    const pid_t child = spawn([&] {
        started.send();
        spin();
    });
    started.receive();
    const int event = OK(open_event(hardware(PERF_COUNT_HW_CPU_CYCLES), child));
    AWAIT(count_of(event) > wanted);
    OK(kill(child, SIGKILL));
    DIES(child, SIGKILL);
    AT_LEAST(count_of(event), wanted);
}

CASE(an_overflow_gives_a_sample_with_its_callers)
{
    const long period = cycles_in(2 * millisecond);
    const int event = open_hardware(cycle_sampler(PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN, period));
    const Ring ring(event);
    while (ring.samples() < 50)
        call_spinner();
    OK(ioctl(event, PERF_EVENT_IOC_DISABLE, 0));
    long with_caller = 0;
    const long all = ring.each_sample([&](const uint64_t* words) {
        with_caller += words[1] > 3 && is_in_spinner(words[0]) && is_in_spinner(words[4]);
    });
    WITHIN(with_caller, all * 2 / 3, all);
    WITHIN(all, 50, count_of(event) / period + 1);
}

// The first event takes the counter that is only for cycles.
CASE(a_counter_for_any_event_overflows_too)
{
    const long period = cycles_in(2 * millisecond);
    const int first = open_cycles(), sampled = open_hardware(cycle_sampler(PERF_SAMPLE_IP, period));
    const Ring ring(sampled);
    while (ring.samples() < 20)
        call_spinner();
    OK(ioctl(sampled, PERF_EVENT_IOC_DISABLE, 0));
    WITHIN(ring.samples(), 20, count_of(sampled) / period + 1);
    AT_LEAST(count_of(first), 20 * period);
}

// As `perf record` has it. A sample of the kernel in a call has the program's code on the LWK.
CASE(cycles_are_sampled_at_a_frequency)
{
    constexpr long frequency = 500;
    perf_event_attr wish = cycle_sampler(PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD, frequency);
    wish.freq = wish.disabled = 1;
    wish.exclude_kernel = !on_lwk();
    const int event = open_hardware(wish);
    const Ring ring(event);
    OK(ioctl(event, PERF_EVENT_IOC_ENABLE, 0));
    const long start = now(CLOCK_THREAD_CPUTIME_ID);
    burn(5 * work);
    const long wanted = (now(CLOCK_THREAD_CPUTIME_ID) - start) * frequency / second;
    OK(ioctl(event, PERF_EVENT_IOC_DISABLE, 0));
    long weight = 0;
    WITHIN(ring.each_sample([&](const uint64_t* words) { weight += static_cast<long>(words[1]); }),
           wanted / 8, 2 * wanted + 100);
    WITHIN(weight, count_of(event) / 8, count_of(event) * 3 / 2);
}
