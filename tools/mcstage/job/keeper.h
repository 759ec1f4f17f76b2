// The keeper is the command's parent. It serves the view, runs the mover, adopts orphans and records the
// status. It outlives a killed mcstage, so the job goes on, and `mcstage resume` can take it over.
#pragma once

#include "tools/mcstage/state/journal.h"
#include "tools/mcstage/state/workspace.h"
#include "tools/mcstage/support/progress.h"

#include <csignal>

namespace nagi::stage {

struct Launch {
    std::vector<std::string> command;
    bool with_view = false;
    uint64_t fetched = 0; // bytes of local space that copies of global inputs take
    double linger = 0;    // seconds to wait for processes that the command leaves behind
    sigset_t signal_mask; // the caller's, before mcstage blocked any
};

// Returns once the job can be found through its lock. The process must have one thread, and must load
// the journal again afterwards.
void start_keeper(const Workspace& local, Journal& journal, Progress& progress, const Launch& launch);

} // namespace nagi::stage
