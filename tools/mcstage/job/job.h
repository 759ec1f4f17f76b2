// The command and all that it starts, as `mcstage run` and `mcstage resume` see them.
#pragma once

#include "tools/mcstage/state/workspace.h"
#include "tools/mcstage/support/progress.h"

#include <csignal>

namespace nagi::stage {

// What the keeper can be told. The first carries bytes a second.
inline int signal_bandwidth() { return SIGRTMIN; }
inline int signal_stop_holding() { return SIGRTMIN + 1; }

// While it lives, the signals that are meant for the job are blocked.
class Job {
public:
    explicit Job(const Workspace& local);
    Job(const Job&) = delete;
    ~Job();

    const sigset_t& callers_signal_mask() const { return callers_mask_; }
    bool has_begun() const;
    // Until the keeper has moved what it can.
    bool is_running() const { return lock_holder(file_).has_value(); }
    // As waitpid() gives it. Empty if the keeper died first.
    std::optional<int> wait_status() const;

    void tell_keeper(int signal, uint64_t value) const;
    // Passes signals on until the keeper is done. False if the user insists on stopping.
    bool await(Progress& progress) const;

private:
    Fd file_;
    sigset_t handled_{};
    sigset_t callers_mask_{};
};

} // namespace nagi::stage
