// mcstage's commands, but for `plan`. Each returns the exit status, and throws if it cannot begin.
#pragma once

#include "tools/mcstage/copy/packed.h"

namespace nagi::stage {

constexpr int status_unfinished = 75; // EX_TEMPFAIL
constexpr int status_own_error = 125; // as env and timeout

struct Options {
    std::string local;
    std::string global;
    std::optional<std::string> archive;
    std::vector<std::string> inputs;
    std::vector<std::string> excludes;
    std::vector<std::string> privates;
    std::optional<uint64_t> capacity;
    uint64_t bandwidth = 0;
    double patience = 30;
    double linger = 10;
    Packing packing;
    bool in_place = false;
    bool quiet = false;
    std::vector<std::string> command;
    std::string from;
    std::optional<std::string> to;
};

int run(const Options& options);
// Uses `local` and `quiet`, and `bandwidth` if given. `global`, if given, must be the run's own.
int resume(const Options& options);
// `mcstage archive` and `mcstage restore`. They use `from`, `to`, `packing` and `quiet`.
int copy_tree(const Options& options, bool restoring);

} // namespace nagi::stage
