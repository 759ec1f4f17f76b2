#include "mcexec/record/work.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "ihk/abi/meter.h"

namespace nagi::record {
namespace {

// Of the time. If other events have had the counters for longer, the rest would be a guess.
constexpr double least_share_counted = 0.95;

int open_event(const arch::WeightedEvent& event, int leader)
{
    perf_event_attr wish{};
    wish.type = event.type;
    wish.size = sizeof wish;
    wish.config = event.config;
    wish.config1 = event.options;
    wish.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    wish.disabled = wish.enable_on_exec = wish.inherit = wish.exclude_kernel = 1;
    wish.sig_data = NAGI_READ_AT_END;
    return static_cast<int>(syscall(SYS_perf_event_open, &wish, 0, -1, leader, PERF_FLAG_FD_CLOEXEC));
}

} // namespace

WorkCounters::WorkCounters(const arch::WorkEvents& events)
{
    operations_ = open_all(events.operations);
    bytes_read_ = open_all(events.bytes_read);
}

WorkCounters::~WorkCounters()
{
    for (const int descriptor : descriptors())
        close(descriptor);
}

std::vector<int> WorkCounters::descriptors() const
{
    std::vector<int> all;
    for (const Counters* counters : {&operations_, &bytes_read_}) {
        for (const Counter& counter : *counters)
            all.push_back(counter.descriptor);
    }
    return all;
}

// All are of one group, so Linux refuses the first for which the processor has no counter left.
WorkCounters::Counters WorkCounters::open_all(const std::vector<arch::WeightedEvent>& events) const
{
    Counters opened;
    for (const arch::WeightedEvent& event : events) {
        const Counters& first = operations_.empty() ? opened : operations_;
        const int descriptor = open_event(event, first.empty() ? -1 : first.front().descriptor);
        if (descriptor < 0) {
            for (const Counter& counter : opened)
                close(counter.descriptor);
            return {};
        }
        opened.push_back({descriptor, event.weight});
    }
    return opened;
}

std::optional<uint64_t> WorkCounters::sum(const Counters& counters)
{
    std::optional<uint64_t> total;
    for (const Counter& counter : counters) {
        struct {
            uint64_t count, enabled_ns, running_ns;
        } reading{};
        if (::read(counter.descriptor, &reading, sizeof reading) != sizeof reading ||
            static_cast<double>(reading.running_ns) <=
                least_share_counted * static_cast<double>(reading.enabled_ns))
            return {};
        total = total.value_or(0) + reading.count * counter.weight;
    }
    return total;
}

} // namespace nagi::record
