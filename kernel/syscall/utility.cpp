// The calls that make a thread a utility thread. Two are McKernel's.
#include "kernel/process/lookup.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

// The rest of McKernel's attributes are wishes among Linux's CPUs, which are libuti's to follow.
Result<bool> prefers_lwk(UserPtr<const uint64_t> attributes)
{
    constexpr size_t flags_index = 16;
    constexpr uint64_t prefer_lwk = 1 << 14;
    return attributes && (TRY((attributes + flags_index).read()) & prefer_lwk);
}

Result<void> require_host(Thread& self)
{
    if (!is_on_card())
        return {};
    self.explain(NAGI_OBSTACLE_UTILITY_THREAD);
    return Errno::NotSupported;
}

} // namespace

Result<long> sys_move_to_linux(Thread& self, UserPtr<const uint64_t> attributes)
{
    if (TRY(prefers_lwk(attributes)))
        return 0;
    TRY(require_host(self));
    TRY(utility::become(self));
    return 0;
}

Result<long> sys_place_next_thread(Thread& self, int on_linux, UserPtr<const uint64_t> attributes)
{
    if (constexpr int as_caller = -1; on_linux == as_caller) {
        self.utility.next_thread.reset();
        return 0;
    }
    if (on_linux != 0 && on_linux != 1)
        return Errno::Invalid;
    const bool leaves = !TRY(prefers_lwk(attributes)) && on_linux;
    if (leaves)
        TRY(require_host(self));
    self.utility.next_thread = leaves;
    return 0;
}

Result<long> sys_send_to_linux(Thread& self, int tid)
{
    TRY(require_host(self));
    Result<long> outcome = Errno::NoProcess;
    with_thread_of_job(self, tid, [&](Thread& thread) {
        if (!self.has_sibling(thread))
            return;
        if (!thread.utility.is_wanted.exchange(true))
            thread.poke();
        outcome = 0;
    });
    return outcome;
}

} // namespace nagi
