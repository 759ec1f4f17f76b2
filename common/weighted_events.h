#pragma once

#include <cstdint>
#include <vector>

namespace nagi::arch {

// A quantity is the sum of its events' counts, each times its weight.
struct WeightedEvent {
    uint32_t type;
    uint64_t config, weight;
    uint64_t options = 0; // As config1.
};

// A list is empty if the processor cannot tell.
struct WorkEvents {
    std::vector<WeightedEvent> operations, bytes_read;
};

} // namespace nagi::arch
