#include <sys/wait.h>

#include <algorithm>

#include "base/call_names.h"
#include "mcexec/record/record.h"

namespace nagi::record {
namespace {

const uint64_t page_sizes[NAGI_PAGE_SIZES] = {NAGI_PAGE_SIZE, NAGI_LARGE_PAGE_SIZE};

double seconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

// The counters are read while the cores write them, so one may run ahead of another.
uint64_t excess(uint64_t larger, uint64_t smaller) { return larger - std::min(larger, smaller); }

// A burst in the job's last, short interval is still only that second's bytes.
double rate(uint64_t bytes, uint64_t bytes_before, double interval)
{
    return static_cast<double>(excess(bytes, bytes_before)) / std::max(interval, 1.0);
}

Transfer transfer(uint64_t bytes, double elapsed, double peak_rate)
{
    const double mean_rate = elapsed > 0 ? static_cast<double>(bytes) / elapsed : 0;
    return {bytes, mean_rate, std::max(peak_rate, mean_rate)};
}

std::vector<MemoryPeak> memory_peaks(const nagi_job_memory& memory)
{
    std::vector<MemoryPeak> peaks;
    for (unsigned node = 0; node < NAGI_MAX_NODES; ++node) {
        for (const nagi_page_size size : {NAGI_PAGE_LARGE, NAGI_PAGE_SMALL}) {
            if (memory.peak[node][size] > 0)
                peaks.push_back({node, page_sizes[size], static_cast<uint64_t>(memory.peak[node][size])});
        }
    }
    return peaks;
}

std::string call_name(unsigned number)
{
    const std::string_view name = system_call_name(number);
    return name.empty() ? std::to_string(number) : std::string(name);
}

template <class Count> std::vector<CallCount> count_calls(Count count_of)
{
    std::vector<CallCount> calls;
    for (unsigned number = 0; number < NAGI_SYSCALL_SLOTS; ++number) {
        if (const uint64_t count = count_of(number))
            calls.push_back({call_name(number), count});
    }
    std::ranges::stable_sort(calls, std::greater(), &CallCount::count);
    return calls;
}

} // namespace

void Meter::sample(double elapsed, const nagi_job_usage& usage)
{
    const nagi_core_counters& now = usage.counters;
    const nagi_core_counters& before = usage_.counters;
    const double interval = elapsed - elapsed_;
    peak_read_rate_ = std::max(peak_read_rate_, rate(now.bytes_read, before.bytes_read, interval));
    peak_write_rate_ = std::max(peak_write_rate_, rate(now.bytes_written, before.bytes_written, interval));
    elapsed_ = elapsed;
    usage_ = usage;
}

Record Meter::finish(Origin origin, double start) const
{
    Record record;
    record.origin = std::move(origin);
    record.start = start;
    record.end = start + elapsed_;
    if (const int status = usage_.wait_status; status >= 0 && WIFEXITED(status))
        record.exit_code = WEXITSTATUS(status);
    else if (status >= 0)
        record.signal = WTERMSIG(status);

    record.cpu_seconds = seconds(usage_.cpu_ns);
    record.peak_memory = std::max<int64_t>(usage_.memory.peak_total, 0);
    record.memory = memory_peaks(usage_.memory);
    record.read = transfer(usage_.counters.bytes_read, elapsed_, peak_read_rate_);
    record.write = transfer(usage_.counters.bytes_written, elapsed_, peak_write_rate_);

    const nagi_call_counters& calls = usage_.calls;
    record.local_calls =
        count_calls([&](unsigned call) { return excess(calls.all[call], calls.forwarded[call]); });
    record.forwarded_calls = count_calls([&](unsigned call) { return calls.forwarded[call]; });
    record.linux_wait_seconds = seconds(usage_.counters.linux_wait_ns);
    record.interrupts = usage_.counters.interrupts;
    return record;
}

} // namespace nagi::record
