// Chooses what to page out, with a clock whose hand goes round the addresses in blocks of 2 MiB.
#include "kernel/mm/pages.h"

namespace nagi {
namespace {

// Of so many cold blocks, the one goes that interrupts the fewest cores.
constexpr unsigned candidates = 64;

// When the hand has passed so many blocks that Linux has seen, it is time to ask for them.
constexpr unsigned seen_blocks_worth_asking_for = 4;

struct Search {
    Range best;
    unsigned least_cores = ~0U;
    unsigned cold = 0;
    unsigned seen = 0;

    bool is_over() const { return least_cores == 0 || cold == candidates; }
};

} // namespace

Result<void> Pages::evict()
{
    Search search;
    const auto consider = [&](Range block, bool spare_recent) {
        bool can_go = false, is_seen = false;
        for_each_pageable(block, [&](Leaf leaf, const Region&) {
            (leaf.slot->load().is_seen() ? is_seen : can_go) = true;
        });
        search.seen += is_seen;
        if (!can_go || MemoryCore::current().recent_blocks.contain(block.start))
            return;
        const CoreTables::Use use = tlb.core_tables.survey(block.start);
        if (use.is_recent && spare_recent)
            return;
        search.cold++;
        if (use.other_cores < search.least_cores) {
            search.best = block;
            search.least_cores = use.other_cores;
        }
    };
    const auto sweep = [&](Range rest, bool spare_recent) {
        for (Range block; !search.is_over() && !(block = first_block(rest)).empty(); show_long_work()) {
            consider(block, spare_recent);
            hand_ = rest.start = block.end;
        }
    };

    // A block that was used lately goes only if a whole round finds no cold one that is this core's alone.
    const UserAddr start = hand_;
    for (const bool spare_recent : {true, false}) {
        sweep({start, bounds.end}, spare_recent);
        sweep({UserAddr{0}, start}, spare_recent);
    }
    asked_to_unsee_ &= hand_ >= start;
    const bool should_ask = search.best.empty()
                                ? search.seen > 0
                                : search.seen >= seen_blocks_worth_asking_for && !asked_to_unsee_;
    if (should_ask) {
        asked_to_unsee_ = true;
        return Errno::Busy;
    }
    return search.best.empty() ? Errno::NoEntry : page_out(search.best);
}

void Pages::evict_next(Range range)
{
    tlb.flush(range);
    hand_ = align_down(range.start, large_page_size);
}

} // namespace nagi
