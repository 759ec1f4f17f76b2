#include "comm/llc/plan/crossover.h"

namespace nagi::llc {
namespace {

double gain_of(const Timing& timing)
{
    return static_cast<double>(timing.direct.count()) * 7 / 8 - static_cast<double>(timing.buffered.count());
}

} // namespace

// A win below a loss is noise. Between two sizes, each time is taken to grow in a straight line.
size_t find_crossover(std::span<const Timing> timings)
{
    auto winner = timings.end();
    while (winner != timings.begin() && gain_of(winner[-1]) > 0)
        --winner;
    if (winner == timings.end())
        return no_size;
    if (winner == timings.begin())
        return winner->size;
    const Timing& loser = winner[-1];
    const double part = gain_of(*winner) / (gain_of(*winner) - gain_of(loser));
    return winner->size - static_cast<size_t>(part * static_cast<double>(winner->size - loser.size));
}

} // namespace nagi::llc
