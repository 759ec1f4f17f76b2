// Utility threads, whose shadows run their program on Linux. Such a thread comes back for a signal, and for
// each instruction that needs the LWK. It runs that here as any thread does, and leaves again after the next
// entry. So whatever cannot be done on Linux is still done right.
#pragma once

#include <atomic>
#include <optional>

#include "base/address.h"
#include "base/result.h"

namespace nagi {

class Program;
class Thread;

struct Utility {
    std::atomic<bool> is_wanted = false; // It is a utility thread.
    std::atomic<bool> is_away = false;
    std::optional<bool> next_thread; // Whether the next one that it starts is one, if not as itself.
    std::atomic<UserAddr> state{};   // In the proxy, once its shadow is prepared.
    UserAddr stays_at{};             // The instruction that it has come back for.
};

namespace utility {

// Makes the caller one. Its program goes on on Linux when the call returns.
Result<void> become(Thread& self);

bool runs_on_linux(const Thread& self);

// Once the thread has no work left. If it has been on Linux, it returns with work.
void leave_for_linux(Thread& self);

// On return the others run no more of their programs until they have looked for work here.
void recall_others(Thread& self);

// While it lives, the others run on the LWK.
class KeptHere {
public:
    explicit KeptHere(Thread& self);
    KeptHere(const KeptHere&) = delete;
    ~KeptHere();

    // Also fetches those that wait in a call of Linux's.
    void await_registers() const;

private:
    Thread& self_;
};

} // namespace utility
} // namespace nagi
