// What is known of a job that has ended. docs/job-records.md gives the meaning of each field.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ihk/abi/job.h"
#include "mcexec/record/work.h"

namespace nagi::record {

// Who ran what, and where.
struct Origin {
    std::string host;
    int pid = 0;
    uint32_t uid = 0;
    std::string user;
    std::vector<std::string> command;
    std::optional<std::string> job_id;
    std::optional<unsigned> rank;
    std::vector<unsigned> cores;
    std::optional<unsigned> card{}; // The device that has those cores, unless it is the host.
};

struct MemoryPeak {
    unsigned node;
    uint64_t page_size;
    uint64_t bytes;
};

struct Transfer {
    uint64_t bytes = 0;
    double mean_rate = 0;
    double peak_rate = 0;
};

struct CallCount {
    std::string name;
    uint64_t count;
};

struct Record {
    Origin origin;
    double start = 0;
    double end = 0;
    std::optional<int> exit_code;
    std::optional<int> signal;
    double cpu_seconds = 0;
    uint64_t peak_memory = 0;
    std::vector<MemoryPeak> memory;
    Transfer read, write;
    std::vector<CallCount> local_calls, forwarded_calls; // The most frequent first.
    double linux_wait_seconds = 0;
    uint64_t interrupts = 0;
    Work work;
};

// Makes a record from samples of a job's usage, taken about once a second.
class Meter {
public:
    // `elapsed` is in seconds since the start, and never falls.
    void sample(double elapsed, const nagi_job_usage& usage);

    // The last sample is taken to be the job's end.
    Record finish(Origin origin, double start) const;

private:
    double elapsed_ = 0;
    nagi_job_usage usage_{};
    double peak_read_rate_ = 0;
    double peak_write_rate_ = 0;
};

inline constexpr size_t longest_line = size_t{1} << 20;

// With its newline.
std::string to_json_line(const Record& record);

// For a person.
std::string to_summary(const Record& record);

} // namespace nagi::record
