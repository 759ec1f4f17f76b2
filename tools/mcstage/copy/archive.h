// Copies a tree to a further tier, or back. Either side may hold packed files.
#pragma once

#include "tools/mcstage/copy/packed.h"
#include "tools/mcstage/support/progress.h"

namespace nagi::stage {

// Each returns what could not be copied, and throws if it cannot begin. Files that are there already are
// skipped.

// Replaces older versions, and deletes nothing.
std::vector<std::string> archive(const std::string& from, const std::string& to, Packing packing,
                                 Progress& progress);
// Never overwrites. If the directories are the same, it unpacks in place.
std::vector<std::string> restore(const std::string& from, const std::string& to, Progress& progress);

} // namespace nagi::stage
