// What one rank does in a collective. A step begins when the one before it has ended.
#pragma once

#include <cstddef>
#include <vector>

namespace nagi::llc {

struct Step {
    static constexpr int nobody = -1;

    // Elements of the buffer that go to a peer, or come from one.
    struct Part {
        int peer = nobody;
        size_t first = 0;
        size_t count = 0;
    };

    Part out;
    Part in;
    bool combines = false; // What comes is combined with what is there, the lower rank's value first
};

using Schedule = std::vector<Step>;

Schedule barrier_schedule(int rank, int size);
Schedule broadcast_schedule(int rank, int size, int root, size_t count);
// With `halving`, each rank combines only its own part. That takes twice the steps, and moves less.
Schedule allreduce_schedule(int rank, int size, size_t count, bool halving);

} // namespace nagi::llc
