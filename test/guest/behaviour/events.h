// What the cases of perf_event_open share.
#pragma once

#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "test/guest/behaviour/support.h"

inline perf_event_attr software(uint64_t config)
{
    perf_event_attr wish{};
    wish.type = PERF_TYPE_SOFTWARE;
    wish.size = sizeof wish;
    wish.config = config;
    return wish;
}

inline perf_event_attr hardware(uint64_t config)
{
    perf_event_attr wish = software(config);
    wish.type = PERF_TYPE_HARDWARE;
    return wish;
}

inline int open_event(perf_event_attr wish, pid_t thread = 0, int cpu = -1, int leader = -1)
{
    return static_cast<int>(syscall(SYS_perf_event_open, &wish, thread, cpu, leader, 0));
}

inline int open_hardware(const perf_event_attr& wish)
{
    const int event = open_event(wish);
    if (event < 0 && errno == ENOENT)
        skip("the processor does not count that");
    return OK(event);
}

inline int open_cycles() { return open_hardware(hardware(PERF_COUNT_HW_CPU_CYCLES)); }

inline long count_of(int event)
{
    long count = -1;
    EQ(read(event, &count, sizeof count), sizeof count);
    return count;
}

// A CPU clock and an event's differ by what is spent on the way in and out, which a loaded host stretches.
#define ABOUT(got, wanted) WITHIN(got, (wanted) / 2, (wanted)*3 / 2)
