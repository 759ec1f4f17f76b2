#include "mcexec/proxy/limits.h"

#include <linux/capability.h>
#include <linux/prctl.h>

namespace nagi {
namespace {

bool is_capable(int capability)
{
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    linux_call(SYS_capget, &header, sets.data());
    return (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
}

} // namespace

rlimit program_limit(const Process& process, int resource)
{
    if (resource == RLIMIT_AS || resource == RLIMIT_DATA)
        return resource == RLIMIT_AS ? process.settings.address_limit : process.settings.data_limit;
    rlimit limit{};
    linux_call(SYS_getrlimit, resource, &limit);
    return limit;
}

nagi_limits limits_for_lwk(const Process& process)
{
    // Linux reads a soft limit of zero on data as the hard limit.
    const rlimit data = program_limit(process, RLIMIT_DATA);
    return {program_limit(process, RLIMIT_AS).rlim_cur, data.rlim_cur != 0 ? data.rlim_cur : data.rlim_max,
            program_limit(process, RLIMIT_STACK).rlim_cur,
            is_capable(CAP_IPC_LOCK) ? RLIM_INFINITY : program_limit(process, RLIMIT_MEMLOCK).rlim_cur};
}

bool is_kept_by_proxy(int pid, int resource)
{
    return (resource == RLIMIT_AS || resource == RLIMIT_DATA) &&
           (pid == 0 || linux_call(SYS_tgkill, linux_call(SYS_getpid), pid, 0) == 0);
}

long exchange_limit(Process& process, int resource, uint64_t wanted, uint64_t old)
{
    rlimit before, after;
    if (wanted != 0 && copy_from_program(&after, wanted, sizeof after) < 0)
        return -EFAULT;
    {
        const Process::Lock lock(process);
        rlimit& limit = resource == RLIMIT_AS ? process.settings.address_limit : process.settings.data_limit;
        before = limit;
        if (wanted != 0) {
            if (after.rlim_cur > after.rlim_max)
                return -EINVAL;
            if (after.rlim_max > limit.rlim_max && !is_capable(CAP_SYS_RESOURCE))
                return -EPERM;
            limit = after;
        }
    }
    return old != 0 ? copy_to_program(old, &before, sizeof before) : 0;
}

} // namespace nagi
