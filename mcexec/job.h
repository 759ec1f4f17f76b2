#pragma once

#include "ihk/abi/job.h"
#include "mcexec/options.h"

namespace nagi {

struct Job {
    Descriptor ticket;
    nagi_job_request granted;
    uint64_t linux_nodes; // Those of its cores or, on a card, of the Linux CPUs that serve them.
};

// Claims cores, or throws a Failure that says why not and what to do.
Job open_job(const Options& options, int proxy);

// Keeps the caller, which will be the proxy, on the Linux CPUs of the job's nodes.
void stay_near(const Job& job);

} // namespace nagi
