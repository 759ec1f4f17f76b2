// Restartable sequences: a thread's own memory names its core, and a section that another thread or a
// signal handler may have come between starts again.
#pragma once

#include <atomic>
#include <optional>

#include "base/address.h"
#include "base/result.h"

namespace nagi {

class Thread;

struct Rseq {
    struct Registration {
        UserAddr area{};
        uint32_t size = 0, signature = 0;

        bool operator==(const Registration&) const = default;
    } registration;

    std::atomic<bool> was_interrupted = false;
    std::optional<uint32_t> concurrency_id; // Unique among its process's threads that have a core.

    bool is_registered() const { return raw(registration.area) != 0; }
};

Result<void> register_rseq(Thread& self, Rseq::Registration wanted);
Result<void> unregister_rseq(Thread& self, Rseq::Registration known);

// Before the program or a handler runs again. It may sleep, and a bad area raises SIGSEGV.
void restart_sequence(Thread& self);

// For a signal, where the thread has kept its core.
void leave_sequence(Thread& self);

} // namespace nagi
