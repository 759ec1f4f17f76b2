// The proxy has one handler, wherever the program has any. It holds one signal at a time, with all others
// blocked, until the LWK takes it. It also catches the signals that would dump core, to prepare the dump.
#pragma once

#include "mcexec/proxy/shadow/shadow.h"

namespace nagi {

// For a process with no handlers, and with all signals blocked.
void catch_core_signals();

// As rt_sigaction, with the program's pointers.
long change_action(Shadow& shadow, int signal, uint64_t wanted, uint64_t old, size_t mask_size);

long take_signal(Shadow& shadow);
long raise_fault(Shadow& shadow, bool pass_over_handler);
long dump_core(Shadow& shadow, const nagi_request& request);

// Both return the mask that was in force.
uint64_t set_signal_mask(uint64_t mask);
inline uint64_t block_all_signals() { return set_signal_mask(~uint64_t{0}); }

[[noreturn]] void kill_process();

class SignalsBlocked {
public:
    explicit SignalsBlocked(const Shadow& shadow) : shadow_(shadow), before_(block_all_signals()) {}
    SignalsBlocked(const SignalsBlocked&) = delete;
    ~SignalsBlocked()
    {
        if (!shadow_.holds_signal())
            set_signal_mask(before_);
    }

    uint64_t programs_mask() const
    {
        return shadow_.holds_signal() ? shadow_.held_signal().old_mask : before_;
    }

private:
    const Shadow& shadow_;
    uint64_t before_;
};

} // namespace nagi
