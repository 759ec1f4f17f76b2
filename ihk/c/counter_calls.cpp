// The processor's counters, summed over all threads of an instance.
#include <linux/perf_event.h>

#include "ihk/c/boundary.h"

using namespace nagi::ihk;

int ihk_os_setperfevent(int os, ihk_perf_event_attr* events, int n)
{
    return guarded([&] {
        const Instance instance(os);
        if (n == 0)
            throw Error(EINVAL, "no events are given");
        std::vector<nagi_counter_wish> wishes;
        for (const ihk_perf_event_attr& event : checked_array(events, n, NAGI_INSTANCE_COUNTERS)) {
            wishes.push_back({event.config, PERF_TYPE_RAW, event.disabled != 0, event.pinned != 0,
                              event.exclude_user != 0, event.exclude_kernel != 0});
        }
        instance.device().send(NAGI_SET_COUNTERS, wishes);
        return n;
    });
}

int ihk_os_perfctl(int os, int command)
{
    return guarded([&] {
        const Instance instance(os);
        if (command == PERF_EVENT_ENABLE || command == PERF_EVENT_DISABLE)
            instance.device().ask(NAGI_ENABLE_COUNTERS, command == PERF_EVENT_ENABLE);
        else if (command == PERF_EVENT_DESTROY)
            instance.device().send(NAGI_SET_COUNTERS, std::vector<nagi_counter_wish>());
        else
            throw Error(EINVAL, "{} is not a command for the counters", command);
    });
}

int ihk_os_getperfevent(int os, unsigned long* counts, int n)
{
    return guarded([&] {
        copy_out(Instance(os).device().list<__u64>(NAGI_READ_COUNTERS), counts, n,
                 [](__u64 count) { return count; });
    });
}
