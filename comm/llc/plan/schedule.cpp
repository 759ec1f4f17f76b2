#include "comm/llc/plan/schedule.h"

#include <bit>
#include <cstdint>

namespace nagi::llc {
namespace {

int wrapped(int64_t rank, int size) { return static_cast<int>((rank + size) % size); }

Step sending(int peer, size_t count) { return {.out = {peer, 0, count}, .in = {}}; }
Step receiving(int peer, size_t count, bool combines = false) { return {{}, {peer, 0, count}, combines}; }

// Among the ranks below `size`, which is a power of two.
void add_doubling(Schedule& steps, int rank, int size, size_t count)
{
    for (int bit = 1; bit < size; bit *= 2)
        steps.push_back({{rank ^ bit, 0, count}, {rank ^ bit, 0, count}, true});
}

void add_halving(Schedule& steps, int rank, int size, size_t count)
{
    Schedule gathering;
    size_t first = 0;
    for (int bit = 1; bit < size; bit *= 2) {
        Step::Part kept{rank ^ bit, first, count / 2};
        Step::Part given{rank ^ bit, first + count / 2, count - count / 2};
        if (rank & bit)
            std::swap(kept, given);
        steps.push_back({given, kept, true});
        gathering.push_back({kept, given, false});
        first = kept.first;
        count = kept.count;
    }
    steps.insert(steps.end(), gathering.rbegin(), gathering.rend());
}

} // namespace

// After n steps a rank has heard, at some remove, from the 2^n - 1 before it.
Schedule barrier_schedule(int rank, int size)
{
    Schedule steps;
    for (int64_t distance = 1; distance < size; distance *= 2)
        steps.push_back({.out = {wrapped(rank + distance, size)}, .in = {wrapped(rank - distance, size)}});
    return steps;
}

// The number of ranks that have the data doubles with each step.
Schedule broadcast_schedule(int rank, int size, int root, size_t count)
{
    Schedule steps;
    const int64_t place = wrapped(rank - root, size);
    for (int64_t holders = 1; holders < size; holders *= 2)
        if (place < holders && place + holders < size)
            steps.push_back(sending(wrapped(rank + holders, size), count));
        else if (place >= holders && place < 2 * holders)
            steps.push_back(receiving(wrapped(rank - holders, size), count));
    return steps;
}

// Each rank beyond the largest power of two leaves its part to one within it.
Schedule allreduce_schedule(int rank, int size, size_t count, bool halving)
{
    const int inner = static_cast<int>(std::bit_floor(static_cast<unsigned>(size)));
    if (rank >= inner)
        return {sending(rank - inner, count), receiving(rank - inner, count)};

    Schedule steps;
    const bool has_guest = rank < size - inner;
    if (has_guest)
        steps.push_back(receiving(rank + inner, count, true));
    (halving ? add_halving : add_doubling)(steps, rank, inner, count);
    if (has_guest)
        steps.push_back(sending(rank + inner, count));
    return steps;
}

} // namespace nagi::llc
