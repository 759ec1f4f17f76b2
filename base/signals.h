// Signals as the system calls have them, for the LWK and the proxy.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>

#include "ihk/abi/request.h"

namespace nagi {

using SignalSet = uint64_t;

constexpr int last_signal = 64, first_realtime_signal = 32;
constexpr bool is_signal(int number) { return number >= 1 && number <= last_signal; }
constexpr SignalSet signal_bit(int number) { return SignalSet{1} << ((number - 1) & 63); }

template <size_t count> constexpr SignalSet set_of(const std::array<int, count>& numbers)
{
    SignalSet set = 0;
    for (const int number : numbers)
        set |= signal_bit(number);
    return set;
}

constexpr SignalSet all_signals = ~SignalSet{0}, blockable_signals = ~set_of(std::array{SIGKILL, SIGSTOP});

// As in sigprocmask.
constexpr bool is_way_to_change_mask(int how)
{
    return how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK;
}
constexpr SignalSet changed_mask(SignalSet mask, int how, SignalSet set)
{
    return how == SIG_BLOCK ? mask | set : how == SIG_UNBLOCK ? mask & ~set : set;
}

constexpr std::array core_signals{SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,
                                  SIGFPE,  SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS};
constexpr bool dumps_core(int number) { return (set_of(core_signals) & signal_bit(number)) != 0; }

// While it runs a utility thread, the proxy must get these whatever the thread's mask: one for each system
// call, one to recall the thread, and the faults that the LWK may see differently.
constexpr int recall_signal = SIGILL;
constexpr SignalSet utility_signals = set_of(std::array{SIGSYS, recall_signal, SIGSEGV, SIGBUS});

constexpr int number_of(const nagi_signal& signal) { return static_cast<int>(signal.info[0]); }

struct SignalAction {
    static constexpr uint64_t by_default = 0, ignored = 1;
    static constexpr uint64_t has_restorer = 0x0400'0000, exposes_tag_bits = 0x800;
    static constexpr uint64_t flags_for_linux = SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT;
    static constexpr uint64_t known_flags = flags_for_linux | SA_SIGINFO | SA_ONSTACK | SA_NODEFER |
                                            uint32_t{SA_RESETHAND} | has_restorer | exposes_tag_bits;

    bool has_handler() const { return handler > ignored; }

    // To set such an action drops what is pending.
    bool discards(int number) const
    {
        constexpr SignalSet ignored_by_default = set_of(std::array{SIGCHLD, SIGCONT, SIGURG, SIGWINCH});
        return handler == ignored || (handler == by_default && (ignored_by_default & signal_bit(number)));
    }

    uint64_t handler = by_default;
    uint64_t flags = 0;
    uint64_t restorer = 0;
    SignalSet mask = 0;
};

} // namespace nagi
