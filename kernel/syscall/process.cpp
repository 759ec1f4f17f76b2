#include <fcntl.h>

#include "kernel/process/clone.h"
#include "kernel/process/copies.h"
#include "kernel/process/futex.h"
#include "kernel/process/signal.h"
#include "kernel/syscall/dispatch.h"
#include "kernel/syscall/handlers.h"

namespace nagi {

Result<long> sys_getpid(Thread& self) { return self.pid(); }
Result<long> sys_gettid(Thread& self) { return self.tid(); }

Result<long> sys_set_tid_address(Thread& self, UserAddr address)
{
    self.set_tid_to_clear(address);
    return self.tid();
}

Result<long> sys_fork(Thread& self) { return sys_clone(self, SIGCHLD, 0, 0); }
Result<long> sys_vfork(Thread& self) { return sys_clone(self, CLONE_VM | CLONE_VFORK | SIGCHLD, 0, 0); }

// The order of the other two arguments is the CPU's. Each counts only with its flag.
Result<long> sys_clone(Thread& self, uint32_t flags, uint64_t stack, uint64_t parent_tid)
{
    clone_args arguments{};
    arguments.flags = flags & ~CSIGNAL;
    arguments.exit_signal = flags & CSIGNAL;
    arguments.stack = stack;
    arguments.parent_tid = parent_tid;
    arguments.child_tid = self.registers().arguments()[arch::child_tid_argument];
    arguments.tls = self.registers().arguments()[arch::thread_pointer_argument];
    return clone(self, arguments, false);
}

Result<long> sys_clone3(Thread& self, UserPtr<const uint8_t> from, size_t size)
{
    clone_args arguments{};
    if (size > page_size || size < CLONE_ARGS_SIZE_VER0)
        return size > page_size ? Errno::TooBig : Errno::Invalid;
    TRY(from.read_bytes(&arguments, std::min(size, sizeof arguments)));
    for (size_t offset = sizeof arguments; offset < size; offset++) {
        if (TRY((from + offset).read()) != 0)
            return Errno::TooBig;
    }
    if ((arguments.stack == 0) != (arguments.stack_size == 0) ||
        !arch::is_user_range(UserAddr{arguments.stack}, arguments.stack_size) ||
        ((arguments.flags & CLONE_INTO_CGROUP) && size < CLONE_ARGS_SIZE_VER2))
        return Errno::Invalid;
    return clone(self, arguments, true);
}

Result<long> sys_execve(Thread& self, uint64_t path, uint64_t arguments, uint64_t environment)
{
    return sys_execveat(self, AT_FDCWD, path, arguments, environment, 0);
}

// On success the proxy gets a new address space, and the driver ends this thread.
Result<long> sys_execveat(Thread& self, uint64_t directory, uint64_t path, uint64_t arguments,
                          uint64_t environment, uint64_t flags)
{
    trace_departure(self);
    return self.ask(NAGI_EXECUTE, {directory, path, arguments, environment, flags});
}

Result<long> sys_exit(Thread& self, uint64_t status)
{
    // Linux must stop choosing this shadow for signals before a joiner can learn that the thread has gone.
    TRY(block_signals(self, all_signals));
    if (self.needs_attention())
        TRY(fetch_signal(self));
    trace_departure(self);
    release_futexes(self);
    return self.ask(NAGI_EXIT, {status});
}

Result<long> sys_exit_group(Thread& self)
{
    trace_departure(self);
    return self.program().has_copies ? copies::end(self) : forward(self);
}

} // namespace nagi
