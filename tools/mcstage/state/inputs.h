// Finding a job's inputs, and putting them where it will find them.
#pragma once

#include "tools/mcstage/state/journal.h"
#include "tools/mcstage/state/workspace.h"
#include "tools/mcstage/support/progress.h"

namespace nagi::stage {

// Sources, by their paths in the job's directory.
using Sources = std::map<std::string, std::string>;

struct Inputs {
    Sources global;  // the job would find these anyway
    Sources outside; // with the directories that lead to them
};

// A relative pattern is tried in `global`, and then in the current directory. What lies in `global`
// keeps its path there; anything else goes by its last name.
Inputs find_inputs(const std::vector<std::string>& patterns, const fs::path& global);

// Records what the local directory already holds, so that it is left alone, and returns it.
Sources record_existing(const Workspace& local, Journal& journal);
// Copies global inputs to where the view looks first, in up to half the capacity. Returns their size.
uint64_t fetch(const Sources& inputs, const Workspace& local, uint64_t capacity, Progress& progress);
// Copies them to the local directory or, with Role::GlobalInput, to the global one.
void copy_inputs(const Sources& inputs, Role role, const Workspace& local, Journal& journal,
                 Progress& progress);
// Removes those copies, unless the job has changed them.
void remove_inputs(const Workspace& local, const Journal& journal);

} // namespace nagi::stage
