// What a program wants done with each signal. Linux is told only whether to catch it.
#pragma once

#include "kernel/link/mutex.h"

namespace nagi {

class SignalActions {
public:
    struct Release {
        void operator()(SignalActions* actions) const;
    };
    using Held = std::unique_ptr<SignalActions, Release>;

    static Result<Held> create();
    Held share();

    // For a child. Keep it unchanged until Linux has made its own copy.
    Result<Held> copy(bool without_handlers) const;
    Result<Mutex::Hold> keep_unchanged(LinkedTask& self) { return changes_.lock(self); }

    // As an exec leaves them.
    void start_with(SignalSet ignored);

    SignalAction of(int number) const;
    Result<SignalAction> exchange(LinkedTask& self, int number, const SignalAction& wanted);

    // For a delivery, which SA_RESETHAND makes the last.
    Result<SignalAction> use(LinkedTask& self, int number);

private:
    Result<void> change(LinkedTask& self, int number, const SignalAction& wanted);

    std::array<SignalAction, last_signal> actions_;
    uint32_t version_ = 0; // Odd while one changes.
    Mutex changes_;        // Taken before the layout lock.
    std::atomic<unsigned> holders_ = 1;
};

} // namespace nagi
