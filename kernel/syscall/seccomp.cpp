// The LWK judges every call of a thread with a filter. Linux gets a copy, for the proxy is the program's too.
#include <linux/prctl.h>

#include "kernel/process/signal.h"
#include "kernel/syscall/dispatch.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

bool is_alone(Thread& self)
{
    unsigned threads = 0;
    self.program().for_each_thread([&](const Thread& other) { threads += self.has_sibling(other); });
    return threads == 1;
}

Result<long> become_strict(Thread& self)
{
    if (self.checks.filter())
        return Errno::Invalid;
    if (arch::strict_seccomp_hides_cycles)
        TRY(self.perform(__NR_prctl, {PR_SET_TSC, PR_TSC_SIGSEGV}));
    self.checks.make_strict();
    self.request_work();
    return 0;
}

Result<long> install(Thread& self, uint32_t flags, UserPtr<const sock_fprog> description)
{
    // Linux checks the flags first, which is how programs find out about them.
    if (const auto verdict = self.perform(__NR_seccomp, {SECCOMP_SET_MODE_FILTER, flags});
        verdict.error() != Errno::Fault)
        return verdict;
    const sock_fprog program = TRY(description.read());
    const auto address = reinterpret_cast<uint64_t>(program.filter);
    if (program.len == 0 || program.len > BPF_MAXINSNS || address == 0)
        return Errno::Invalid;

    const auto held = TRY(self.space().layout.lock(self)); // One at a time, or a chain could lose a link.
    const Filter::Held filter = TRY(Filter::read(self.job(), UserPtr<const sock_filter>(UserAddr{address}),
                                                 program.len, self.checks.filter()));
    filter->is_whole_in_linux &= program.len <= longest_filter_in_linux;
    const long result = TRY(self.ask(NAGI_INSTALL_FILTER, {flags, address, program.len}));
    const bool is_for_all = (flags & SECCOMP_FILTER_FLAG_TSYNC) != 0;
    if (is_for_all && result != 0 && !(flags & SECCOMP_FILTER_FLAG_NEW_LISTENER))
        return result; // The id of a thread that cannot follow.
    self.program().for_each_thread([&](Thread& thread) {
        if (&thread == &self ||
            (is_for_all && self.has_sibling(thread) && filter->includes(thread.checks.filter())))
            thread.checks.add(filter.get());
    });
    if (is_for_all)
        utility::recall_others(self);
    self.request_work(); // Linux may restrict speculation with it.
    return result;
}

FaultSignal refusal(const seccomp_data& call, int code, int data = 0)
{
    return {SIGSYS,
            code,
            UserAddr{call.instruction_pointer},
            {static_cast<uint32_t>(call.nr) | uint64_t{call.arch} << 32},
            data};
}

// A handler of SIGSYS finds the registers as they were at the call.
long left_unmade(const seccomp_data& call) { return arch::before_result(call.nr, call.args[0]); }

std::optional<Result<long>> redirect(Thread& self, const CallChecks::Dispatch& dispatch,
                                     const seccomp_data& call)
{
    constexpr int by_dispatch = 2;
    if (UserAddr{call.instruction_pointer} - dispatch.start < dispatch.size)
        return std::nullopt;
    auto read = dispatch.selector ? dispatch.selector.read() : Result<char>(SYSCALL_DISPATCH_FILTER_BLOCK);
    if (read && read.take() == SYSCALL_DISPATCH_FILTER_ALLOW)
        return std::nullopt;
    if (read && read.take() == SYSCALL_DISPATCH_FILTER_BLOCK)
        raise_fault(self, refusal(call, by_dispatch));
    else
        raise_fatal_fault(self, {read ? SIGSYS : SIGSEGV, SI_KERNEL});
    return left_unmade(call);
}

seccomp_data describe(const arch::Registers& registers)
{
    seccomp_data call{static_cast<int>(registers.call_number()),
                      arch::audit_architecture,
                      raw(registers.instruction()),
                      {}};
    std::ranges::copy(registers.arguments(), call.args);
    return call;
}

std::optional<Result<long>> carry_out(Thread& self, Filter::Verdict verdict, const seccomp_data& call);

// The filter must allow what the tracer makes of the call.
std::optional<Result<long>> hand_to_tracer(Thread& self)
{
    if (const auto result = tracer::show_filtered_call(self))
        return result;
    const seccomp_data call = describe(self.registers());
    const Filter::Verdict verdict = self.checks.filter()->judge(call);
    return (verdict.value & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_TRACE ? std::nullopt
                                                                          : carry_out(self, verdict, call);
}

std::optional<Result<long>> carry_out(Thread& self, Filter::Verdict verdict, const seccomp_data& call)
{
    constexpr int by_seccomp = 1, highest_errno = 4095;
    const int data = static_cast<int>(verdict.value & SECCOMP_RET_DATA);
    switch (const uint32_t action = verdict.value & SECCOMP_RET_ACTION_FULL) {
    case SECCOMP_RET_ALLOW:
    case SECCOMP_RET_LOG:
        return std::nullopt;
    case SECCOMP_RET_USER_NOTIF:
    case SECCOMP_RET_TRACE: // Only Linux can ask a supervisor or a tracer.
        if (!verdict.linux_agrees)
            return Errno::NoSys;
        if (is_made_by_linux(call.nr))
            return std::nullopt;
        if (is_shortcut(call.nr))
            return forward(self);
        return action == SECCOMP_RET_TRACE && self.is_traced() ? hand_to_tracer(self) : Errno::NoSys;
    case SECCOMP_RET_ERRNO:
        return -long{std::min(data, highest_errno)};
    case SECCOMP_RET_TRAP:
        raise_fault(self, refusal(call, by_seccomp, data));
        return left_unmade(call);
    case SECCOMP_RET_KILL_THREAD:
        if (!is_alone(self))
            return sys_exit(self, 0);
        [[fallthrough]];
    default:
        raise_fatal_fault(self, refusal(call, by_seccomp, data));
        return left_unmade(call);
    }
}

} // namespace

Result<long> sys_seccomp(Thread& self, uint32_t operation, uint32_t flags, UserAddr argument)
{
    if (operation == SECCOMP_SET_MODE_STRICT)
        return flags == 0 && raw(argument) == 0 ? become_strict(self) : Errno::Invalid;
    if (operation == SECCOMP_SET_MODE_FILTER)
        return install(self, flags, UserPtr<const sock_fprog>(argument));
    return forward(self);
}

Result<long> set_user_dispatch(Thread& self)
{
    const auto [option, mode, start, size, selector, unused] = self.registers().arguments();
    constexpr uint64_t only_from_there = 2; // Newer than the headers.

    if (mode != PR_SYS_DISPATCH_OFF && start + size <= start && (start != 0 || mode == only_from_there))
        return Errno::Invalid;
    if (mode == PR_SYS_DISPATCH_OFF || mode > only_from_there) {
        TRY(forward(self));
        self.checks.set_dispatch(std::nullopt);
        return 0;
    }

    // With a range that catches nothing, Linux only checks the mode and the selector.
    const Arguments trial{option, mode, mode == only_from_there ? 1U : 0U,
                          mode == only_from_there ? 1 : ~uint64_t{0}, selector};
    TRY(self.perform(__NR_prctl, trial));
    TRY(self.perform(__NR_prctl, {option, PR_SYS_DISPATCH_OFF}));
    const UserPtr<const char> chooser(UserAddr{selector});
    self.checks.set_dispatch(mode == only_from_there
                                 ? CallChecks::Dispatch{UserAddr{start + size}, -size, chooser}
                                 : CallChecks::Dispatch{UserAddr{start}, size, chooser});
    return 0;
}

std::optional<Result<long>> check_call(Thread& self)
{
    const seccomp_data call = describe(self.registers());
    if (const auto& dispatch = self.checks.dispatch()) {
        if (const auto result = redirect(self, *dispatch, call))
            return result;
    }
    if (self.checks.is_strict() && call.nr != __NR_read && call.nr != __NR_write && call.nr != __NR_exit &&
        call.nr != __NR_rt_sigreturn)
        return is_alone(self) ? self.perform(__NR_kill, {static_cast<uint64_t>(self.pid()), SIGKILL})
                              : sys_exit(self, 0);
    const Filter* const filter = self.checks.filter();
    return filter ? carry_out(self, filter->judge(call), call) : std::nullopt;
}

} // namespace nagi
