#include "mcexec/proxy/shadow/signals.h"

#include <algorithm>
#include <cstring>

#include "arch/x86_64/proxy/entry.h"

namespace nagi {
namespace {

constexpr uint64_t by_default = 0, ignored = 1;
constexpr uint64_t has_restorer = 0x0400'0000, exposes_tag_bits = 0x800;
constexpr uint64_t flags_for_linux = SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT;
constexpr uint64_t known_flags = flags_for_linux | SA_SIGINFO | SA_ONSTACK | SA_NODEFER |
                                 uint32_t{SA_RESETHAND} | has_restorer | exposes_tag_bits;
constexpr std::array core_signals{SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,
                                  SIGFPE,  SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS};

constexpr uint64_t bit(int signal) { return uint64_t{1} << ((signal - 1) & 63); }
bool dumps_core(int signal) { return std::ranges::find(core_signals, signal) != core_signals.end(); }

void catch_signal(int, siginfo_t* info, void* data)
{
    auto& context = *static_cast<ucontext_t*>(data);
    Shadow::current().hold_signal({*info, std::exchange(context.uc_sigmask.__val[0], ~0UL)});
    arch::abort_guarded_call(context);
}

SignalAction for_linux(int signal, const SignalAction& action)
{
    if (action.handler == ignored || (action.handler == by_default && !dumps_core(signal)))
        return action;
    return {reinterpret_cast<uint64_t>(catch_signal),
            (action.flags & flags_for_linux) | SA_SIGINFO | has_restorer |
                (action.handler == by_default ? NAGI_STAND_IN : 0),
            reinterpret_cast<uint64_t>(arch::return_from_signal), ~uint64_t{0}};
}

// Hold the process's lock.
long exchange_action(Process& process, int signal, const SignalAction* wanted, SignalAction& old)
{
    const SignalAction translated = wanted ? for_linux(signal, *wanted) : SignalAction{};
    const long result =
        linux_call(SYS_rt_sigaction, signal, wanted ? &translated : nullptr, &old, sizeof old.mask);
    if (result < 0)
        return result;
    SignalAction& kept = process.settings.actions[signal];
    if (old.handler == reinterpret_cast<uint64_t>(catch_signal))
        old = kept;
    if (wanted)
        kept = {wanted->handler, wanted->flags & known_flags, wanted->restorer,
                wanted->mask & ~(bit(SIGKILL) | bit(SIGSTOP))};
    return 0;
}

void reset_handler(Process& process, int signal)
{
    SignalAction action = process.settings.actions[signal], old;
    action.handler = by_default;
    exchange_action(process, signal, &action, old);
}

SignalAction use_action(Process& process, int signal)
{
    const Process::Lock lock(process);
    const SignalAction action = process.settings.actions[signal];
    if (action.handler > ignored && (action.flags & SA_RESETHAND))
        reset_handler(process, signal);
    return action;
}

void send_to_self(const siginfo_t& info)
{
    linux_call(SYS_rt_tgsigqueueinfo, linux_call(SYS_getpid), linux_call(SYS_gettid), info.si_signo, &info);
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
        const SignalAction catching = for_linux(signal, {});
        SignalAction old{};
        linux_call(SYS_rt_sigaction, signal, nullptr, &old, sizeof old.mask);
        if (old.handler != ignored)
            linux_call(SYS_rt_sigaction, signal, &catching, nullptr, sizeof old.mask);
    }
}

long change_action(Shadow& shadow, int signal, uint64_t wanted, uint64_t old, size_t mask_size)
{
    SignalAction after, before;
    if (shadow.holds_signal())
        return NAGI_NOT_STARTED;
    if (mask_size != sizeof after.mask)
        return -EINVAL;
    if (wanted != 0 && copy_from_program(&after, wanted, sizeof after) < 0)
        return -EFAULT;
    {
        const Process::Lock lock(shadow.process());
        if (const long result =
                exchange_action(shadow.process(), signal, wanted != 0 ? &after : nullptr, before);
            result < 0)
            return result;
    }
    return old != 0 ? copy_to_program(old, &before, sizeof before) : 0;
}

long take_signal(Shadow& shadow)
{
    if (!shadow.holds_signal())
        return NAGI_SIGNAL_NONE;
    const Shadow::Caught caught = shadow.held_signal();
    const int signal = caught.info.si_signo;
    const SignalAction action = use_action(shadow.process(), signal);
    if (action.handler == by_default && dumps_core(signal))
        return NAGI_SIGNAL_DUMP;
    const uint64_t interrupted_mask = shadow.temporary_mask.value_or(caught.old_mask);
    shadow.release_signal();

    // Another thread has removed the handler since. It is as if the signal had come a moment later.
    if (action.handler <= ignored) {
        send_to_self(caught.info);
        set_signal_mask(caught.old_mask);
        return NAGI_SIGNAL_NONE;
    }
    nagi_signal& answer = shadow.payload().signal;
    answer = {{}, action.handler, action.flags, action.restorer, caught.old_mask};
    std::memcpy(answer.info, &caught.info, sizeof answer.info);
    set_signal_mask(interrupted_mask | action.mask | (action.flags & SA_NODEFER ? 0 : bit(signal)));
    return NAGI_SIGNAL_HANDLE;
}

// As on Linux, a fault comes before any other signal, and kills if it is blocked or ignored.
long raise_fault(Shadow& shadow, bool pass_over_handler)
{
    const SignalsBlocked blocked(shadow);
    Shadow::Caught fault{{}, blocked.programs_mask()};
    std::memcpy(&fault.info, shadow.payload().signal.info, sizeof fault.info);
    if (shadow.holds_signal())
        send_to_self(shadow.held_signal().info);

    const int signal = fault.info.si_signo;
    const Process::Lock lock(shadow.process());
    if (pass_over_handler || (fault.old_mask & bit(signal)) ||
        shadow.process().settings.actions[signal].handler <= ignored)
        reset_handler(shadow.process(), signal);
    shadow.hold_signal(fault);
    return 0;
}

long dump_core(Shadow& shadow, const nagi_request& request)
{
    if (request.args[1] != 0) {
        std::copy_n(request.args, std::size(shadow.head().args), shadow.head().args);
        shadow.head().value = request.args[3];
        return shadow.enter_driver(NAGI_GATE_PREPARE_DUMP);
    }
    const Shadow::Caught caught = shadow.held_signal();
    const int signal = caught.info.si_signo;
    const SignalAction fatal{};
    linux_call(SYS_rt_sigaction, signal, &fatal, nullptr, sizeof fatal.mask);
    send_to_self(caught.info);
    set_signal_mask(~bit(signal));

    // Only the first process of a namespace gets here. Linux lets it ignore all but a fault.
    if (caught.info.si_code > 0)
        __builtin_trap();
    shadow.release_signal();
    set_signal_mask(caught.old_mask);
    return 0;
}

} // namespace nagi
