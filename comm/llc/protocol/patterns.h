#pragma once

#include "comm/llc/protocol/transfers.h"

struct llc_pattern {
    std::vector<llc_transfer*> receives;
    std::vector<llc_transfer*> sends;
    std::vector<std::vector<nagi::llc::Share>> shares; // Of each send
    uint64_t planned_at = 0;                           // Transfers::resizes()
    nagi::llc::Round round;
};

namespace nagi::llc {

using Pattern = llc_pattern;

// Sets of transfers, each with its plan for the engines.
class Patterns {
public:
    Patterns(Mover& mover, Transfers& transfers) : mover_(mover), transfers_(transfers) {}
    Patterns(const Patterns&) = delete;
    ~Patterns();

    Pattern& create(std::span<Transfer* const> transfers);
    void start(Pattern& pattern);
    void free(Pattern& pattern);

private:
    OUT_OF_LINE void plan(Pattern& pattern);

    Mover& mover_;
    Transfers& transfers_;
    std::unordered_set<Pattern*> all_;
};

} // namespace nagi::llc
