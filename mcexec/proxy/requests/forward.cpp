// The forwarded calls that syscalls.def marks ADJUSTED, but for those on /proc and /sys.
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/resource.h>

#include <ctime>

#include "mcexec/proxy/requests/parallel_io.h"
#include "mcexec/proxy/requests/requests.h"
#include "mcexec/proxy/shadow/signals.h"
#include "mcexec/proxy/view/view.h"

namespace nagi {
namespace {

enum class MaskAt { Pointer, PointerToPointer };

// A handler that ends such a call runs with the call's mask added to its own, and Linux does not say what it
// was.
long forward_with_mask(Shadow& shadow, const nagi_request& call, uint64_t address, MaskAt how)
{
    const long result = shadow.forward(call);
    if (result != -EINTR || !shadow.holds_signal())
        return result;
    if (how == MaskAt::PointerToPointer && copy_from_program(&address, address, sizeof address) < 0)
        return result;
    nagi_signal& held = shadow.held_signal();
    held.has_temporary_mask =
        copy_from_program(&held.temporary_mask, address, sizeof held.temporary_mask) == 0;
    return result;
}

// A negative id names the CPU clock of a process or thread.
long read_clock(Shadow& shadow, const nagi_request& call)
{
    const clockid_t id = call.args[0];
    if (id < 0)
        shadow.inquire(~(id >> 3), NAGI_INQUIRE_PROCESS);
    else if (id == CLOCK_PROCESS_CPUTIME_ID)
        shadow.settle();
    return shadow.forward(call);
}

// A CPU-time timer counts from now, and the other shadows must then watch it.
long arm_timer(Shadow& shadow, const nagi_request& call)
{
    shadow.settle();
    const long result = shadow.forward(call);
    shadow.settle();
    return result;
}

// The driver would find the change by itself, but the thread in question must have it when the call returns.
long change_setting(Shadow& shadow, const nagi_request& call, int id)
{
    const long result = shadow.forward(call);
    if (result >= 0 && id != 0)
        shadow.inquire(id, NAGI_INQUIRE_PROCESS);
    return result;
}

// All threads of the process must have the new limit, and one on CPU time is a timer.
long change_limit(Shadow& shadow, const nagi_request& call, int pid)
{
    return pid == 0 ? arm_timer(shadow, call) : change_setting(shadow, call, pid);
}

// Linux cannot take the window from a dying process without waiting, and so gives up. Its end frees it all.
long release_memory(Shadow& shadow, const nagi_request& call)
{
    const long result = shadow.forward(call);
    if (result != -EAGAIN)
        return result;
    pollfd end{static_cast<int>(call.args[0]), POLLIN, 0};
    const long ready = shadow.forward_altered({0, SYS_ppoll, {reinterpret_cast<__u64>(&end), 1}});
    return std::min(ready, 0L);
}

} // namespace

long serve_forward(Shadow& shadow, const nagi_request& call)
{
    if (const auto result = view::serve(shadow, call))
        return *result;
    const auto& args = call.args;
    switch (call.number) {
    case SYS_ppoll:
        return forward_with_mask(shadow, call, args[3], MaskAt::Pointer);
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return forward_with_mask(shadow, call, args[4], MaskAt::Pointer);
    case SYS_pselect6:
    case SYS_io_pgetevents:
        return forward_with_mask(shadow, call, args[5], MaskAt::PointerToPointer);
    case SYS_io_uring_enter:
        return forward_with_mask(shadow, call, args[4],
                                 args[3] & IORING_ENTER_EXT_ARG ? MaskAt::PointerToPointer : MaskAt::Pointer);
    case SYS_setrlimit:
        return change_limit(shadow, call, 0);
    case SYS_prlimit64:
        return args[2] == 0 ? shadow.forward(call) : change_limit(shadow, call, args[0]);
    case SYS_setpriority:
        return change_setting(shadow, call, args[0] == PRIO_PROCESS ? args[1] : 0);
    case SYS_sched_setparam:
    case SYS_sched_setscheduler:
    case SYS_sched_setattr:
        return change_setting(shadow, call, args[0]);
    case SYS_userfaultfd:
        return serve_userfaultfd(shadow, call, 0);
    case SYS_process_mrelease:
        return release_memory(shadow, call);
    case SYS_ioctl:
        return control_device(shadow, call);
    case SYS_perf_event_open:
        return open_perf_event(shadow, call);
    case SYS_clock_gettime:
        return read_clock(shadow, call);
    case SYS_getrusage:
    case SYS_times:
    case SYS_getitimer:
    case SYS_timer_gettime:
        shadow.settle();
        return shadow.forward(call);
    case SYS_setitimer:
    case SYS_timer_settime:
        return arm_timer(shadow, call);
    default:
        return job_flags & NAGI_JOB_PARALLEL_IO ? forward_in_parts(shadow, call) : shadow.forward(call);
    }
}

} // namespace nagi
