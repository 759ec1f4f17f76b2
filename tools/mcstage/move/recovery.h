// Ends a run from what is on storage alone. Every run ends this way, so a resumed one is no special case.
#pragma once

#include "tools/mcstage/state/journal.h"
#include "tools/mcstage/state/workspace.h"
#include "tools/mcstage/support/progress.h"

namespace nagi::stage {

// Removes the drafts of a run that was killed, and gives their directories back their times.
void remove_drafts(const Workspace& local, Journal& journal);

// Moves every output that is still local, and then removes the inputs. Returns what went wrong, in which
// case the files concerned are still there. A `bandwidth` of 0 means the run's own.
std::vector<std::string> move_the_rest(const Workspace& local, Journal& journal, Progress& progress,
                                       uint64_t bandwidth);

// Brings a run with a journal of version 1 to where move_the_rest() can end it. It may be repeated.
void upgrade_from_version_1(const Workspace& local, Journal& journal);

} // namespace nagi::stage
