// Counts a job's floating-point operations and reads of memory, with perf events that all its threads
// inherit.
#pragma once

#include <optional>

#include "arch/this/tools/work_events.h"

namespace nagi::record {

// What the processor or the user's rights do not allow is missing.
struct Work {
    std::optional<uint64_t> operations, bytes_read;
};

class WorkCounters {
public:
    // They start at the caller's next exec, which closes its descriptors. A child that it forks first can
    // read them.
    explicit WorkCounters(const arch::WorkEvents& events);
    WorkCounters(const WorkCounters&) = delete;
    ~WorkCounters();

    std::vector<int> descriptors() const;

    // Once the job has ended.
    Work read() const { return {sum(operations_), sum(bytes_read_)}; }

private:
    struct Counter {
        int descriptor;
        uint64_t weight;
    };
    using Counters = std::vector<Counter>;

    Counters open_all(const std::vector<arch::WeightedEvent>& events) const;
    static std::optional<uint64_t> sum(const Counters& counters);

    Counters operations_, bytes_read_;
};

} // namespace nagi::record
