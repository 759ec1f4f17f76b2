// The options of mcjobs replay, in one table so that a sweep can vary any of them.
#pragma once

#include "tools/mcjobs/replay/simulation.h"
#include "tools/mcjobs/text/output.h"

namespace nagi::jobs {

struct ReplayOption {
    const char* name;
    const char* type; // null for a flag, which a sweep sets with "yes" and "no"
    const char* help;
    // Gives the value as it was understood. Throws std::invalid_argument.
    Item (*set)(Settings& settings, const std::string& text);
};

std::span<const ReplayOption> replay_options();

struct Variant {
    Settings settings;
    Record swept;
};

// Every combination of the sweeps, each NAME=A,B,C or NAME=FROM..TO:STEP. All have been checked.
std::vector<Variant> variants_of(const Settings& settings, const std::vector<std::string>& sweeps);

} // namespace nagi::jobs
