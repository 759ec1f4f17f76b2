// Settings of a process that Linux keeps, and that the LWK must know of or cannot honour.
#include <linux/prctl.h>

#include "kernel/process/limits.h"
#include "kernel/process/lookup.h"
#include "kernel/syscall/handlers.h"

namespace nagi {

Result<long> sys_prctl(Thread& self, int option, uint64_t argument)
{
    constexpr int deny_write_and_execute = 65; // PR_SET_MDWE, which is newer than the headers.
    switch (option) {
    case PR_SET_SECCOMP:
    case PR_SET_SYSCALL_USER_DISPATCH:
    case deny_write_and_execute:
        return Errno::Invalid;
    case PR_SET_VMA:
        return name_regions(self);
    case PR_SET_TSC:
        return argument == PR_TSC_ENABLE ? forward(self) : Errno::Invalid;
    case PR_GET_TID_ADDRESS:
        TRY(UserPtr<UserAddr>(UserAddr{argument}).write(self.tid_to_clear));
        return 0;
    case PR_SET_DUMPABLE:
    case PR_SET_PTRACER:
        return forward_credentials(self);
    case PR_SET_THP_DISABLE: {
        TRY(forward(self));
        const auto pages = self.space().pages.lock();
        pages->small_pages_only = argument != 0;
        if (argument != 0)
            pages->drop_untouched(all_addresses);
        return 0;
    }
    default:
        return forward(self);
    }
}

Result<long> sys_setrlimit(Thread& self)
{
    // The limit may be set though the call fails, if the old one cannot be written.
    const auto result = forward(self);
    TRY(refresh_limits(self));
    return result;
}

Result<long> sys_prlimit64(Thread& self, int, int, uint64_t wanted)
{
    return wanted != 0 ? sys_setrlimit(self) : forward(self);
}

// Linux would count the shadow, which does not run the program.
Result<long> sys_perf_event_open(Thread& self, uint64_t, int tid)
{
    return with_thread_of_job(self, tid, [](const Thread&) {}) ? Errno::NoSys : forward(self);
}

} // namespace nagi
