// What a file may tell besides whole jobs.
#pragma once

#include "tools/mcjobs/model/job.h"

#include <map>
#include <vector>

namespace nagi::jobs {

// One line of `mcexec --record`. Its job holds this rank's part.
struct RankRecord {
    Job job;
    std::string host;
    double pid = unknown;
    double operations = unknown, memory_read_bytes = unknown;
    std::vector<double> cores;
};

struct Sample {
    std::string job_id;
    double time;
    double rate;
};

// The PBS jobs that have started and not ended: each id with the line of its start.
using OpenStarts = std::map<std::string, std::string>;

} // namespace nagi::jobs
