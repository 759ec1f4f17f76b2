#include "mcexec/proxy/shadow/signals.h"

#include "arch/this/proxy/entry.h"
#include "base/signals.h"

namespace nagi {
namespace {

void catch_signal(int, siginfo_t* info, void* data)
{
    auto& context = *static_cast<ucontext_t*>(data);
    Shadow& shadow = Shadow::current();
    if (const auto intercept = shadow.interceptor(); !intercept || !intercept(*info, context)) {
        context.uc_sigmask.__val[0] = all_signals;
        shadow.hold_signal(*info);
    }
    arch::abort_guarded_call(context);
}

SignalAction for_linux(int signal, uint64_t handler, uint64_t flags)
{
    flags &= SignalAction::flags_for_linux;
    if (handler == SignalAction::ignored || (handler == SignalAction::by_default && !dumps_core(signal)))
        return {handler, flags};
    return {reinterpret_cast<uint64_t>(catch_signal),
            flags | SA_SIGINFO | SA_ONSTACK | SignalAction::has_restorer |
                (handler == SignalAction::by_default ? NAGI_STAND_IN : 0),
            reinterpret_cast<uint64_t>(arch::return_from_signal), all_signals};
}

long exchange_action(int signal, const SignalAction& wanted, SignalAction* old = nullptr)
{
    return linux_call(SYS_rt_sigaction, signal, &wanted, old, sizeof wanted.mask);
}

} // namespace

uint64_t set_signal_mask(uint64_t mask)
{
    uint64_t before = 0;
    linux_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &before, sizeof mask);
    return before;
}

void kill_process()
{
    // The first process of a namespace is deaf to its own SIGKILL.
    for (linux_call(SYS_kill, linux_call(SYS_getpid), SIGKILL);;)
        linux_call(SYS_exit_group, 128 + SIGKILL);
}

void catch_core_signals()
{
    for (const int signal : core_signals) {
        SignalAction old{};
        linux_call(SYS_rt_sigaction, signal, nullptr, &old, sizeof old.mask);
        if (old.handler != SignalAction::ignored)
            set_action(signal, SignalAction::by_default, 0);
    }
}

long set_action(int signal, uint64_t handler, uint64_t flags)
{
    return exchange_action(signal, for_linux(signal, handler, flags));
}

long take_signal(Shadow& shadow)
{
    if (!shadow.holds_signal())
        return 0;
    shadow.payload().signal = shadow.held_signal();
    shadow.release_signal();
    return 1;
}

long put_back(const nagi_signal& signal)
{
    return linux_call(SYS_rt_tgsigqueueinfo, linux_call(SYS_getpid), linux_call(SYS_gettid),
                      number_of(signal), signal.info);
}

long die_of(const nagi_signal& signal)
{
    const int number = number_of(signal);
    SignalAction old{};
    exchange_action(number, {}, &old);
    put_back(signal);
    const uint64_t mask = set_signal_mask(~signal_bit(number));

    // Only the first process of a namespace gets here. Linux lets it ignore all but a fault.
    if (static_cast<int>(signal.info[1]) > 0)
        __builtin_trap();
    set_signal_mask(mask);
    return exchange_action(number, old);
}

} // namespace nagi
