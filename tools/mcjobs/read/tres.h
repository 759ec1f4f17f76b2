// Slurm's trackable resources: what a job was given.
#pragma once

#include "tools/mcjobs/model/job.h"

namespace nagi::jobs {

class Tres {
public:
    double procs = unknown, nodes = unknown, energy = unknown;

    // The name is sacct's, such as cpu or gres/gpu:a100. Those that no field needs are dropped.
    void add(std::string_view name, double count);
    // Slurm may list the GPUs as a total, by model, or both. A list without them means none.
    double gpus() const
    {
        return known_or(all_gpus_, known(procs) || gpus_by_model_ > 0 ? gpus_by_model_ : unknown);
    }

private:
    double all_gpus_ = unknown, gpus_by_model_ = 0;
};

// billing=8,cpu=8,gres/gpu=2,mem=24000M,node=1. Throws std::invalid_argument.
Tres parse_tres(std::string_view text);

} // namespace nagi::jobs
