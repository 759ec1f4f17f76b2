// The event is opened on the shadow, and the driver makes it tell of the thread.
#include <linux/perf_event.h>

#include "base/cpu_set.h"
#include "mcexec/proxy/requests/requests.h"

namespace nagi {
namespace {

// Linux takes a core for offline. A tool that is refused the whole of a CPU goes on with its own threads.
long open_for_cpu(Shadow& shadow, const nagi_request& call)
{
    if (job_flags & NAGI_JOB_ON_CARD) // Linux would count its own CPU of that number.
        return -EACCES;
    const auto cpu = static_cast<unsigned>(call.args[2]);
    const long result = shadow.forward(call);
    const bool is_of_job = result == -ENODEV && cpu < NAGI_MAX_CPUS &&
                           shadow.inquire(0, NAGI_INQUIRE_PROCESS) == 0 &&
                           CpuSet(shadow.payload().process.job_cores).contains(cpu);
    return is_of_job ? -EACCES : result;
}

// For a thread of the LWK. Linux would give a hardware event the codes of the host's processor.
long refusal_of(uint32_t type)
{
    if (type == PERF_TYPE_BREAKPOINT)
        return -EOPNOTSUPP;
    const bool is_hardware =
        type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
    return is_hardware && (job_flags & NAGI_JOB_ON_CARD) ? -ENOENT : 0;
}

} // namespace

long open_perf_event(Shadow& shadow, const nagi_request& call)
{
    const int tid = static_cast<int>(call.args[1]);
    if (tid < 0 || (call.args[4] & PERF_FLAG_PID_CGROUP))
        return open_for_cpu(shadow, call);
    uint32_t type = 0;
    const long refusal = copy_from_program(&type, call.args[0], sizeof type) == 0 ? refusal_of(type) : 0;
    if (refusal != 0 && shadow.inquire(tid, NAGI_INQUIRE_PROCESS) == 0)
        return refusal;
    const long result = shadow.forward(call);

    // The thread's shadow would otherwise hear of the event only at the next review.
    if (result >= 0 && tid != 0)
        shadow.inquire(tid, NAGI_INQUIRE_PROCESS);
    return result;
}

} // namespace nagi
