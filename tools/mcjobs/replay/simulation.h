// Runs a log's jobs through a model of a machine and its scheduler.
#pragma once

#include "tools/mcjobs/model/job.h"
#include "tools/mcjobs/predict/predictor.h"

#include <optional>

namespace nagi::jobs {

enum class Policy { Fcfs, Easy, Pack };
inline constexpr std::array<std::string_view, 3> policy_names{"fcfs", "easy", "pack"};

struct Settings {
    int64_t procs = 0, node_procs = 1;
    Policy policy = Policy::Easy;
    size_t depth = 100;
    std::optional<Method> estimate; // otherwise the user's limit
    PredictorSettings predictor;
    double interval = 0; // between passes of the scheduler; 0 is at every event
    double power_cap = unknown, io_cap = unknown;
    double busy_watts = 200, idle_watts = 100; // of a node
    bool power_down = false;
    double threshold = 0.85, boot_delay = 300;
};

// Throws std::invalid_argument if they describe no machine.
void check(const Settings& settings);

struct Task {
    double submit, run_time;
    double limit; // never below the run time
    double procs, nodes = unknown;
    double peak_watts = unknown, mean_watts = unknown, io_rate = 0;
    uint32_t user = Users::nobody;
};

struct Replay {
    std::vector<double> starts; // unknown for a task that is wider than the machine
    size_t jobs = 0;
    size_t over_cap = 0; // jobs that pass a cap by themselves, and so were given all of it
    double mean_wait = 0, max_wait = 0, mean_slowdown = 0, mean_bounded_slowdown = 0;
    double makespan = 0, utilisation = 0;
    double joules = 0, peak_watts = 0, peak_io = 0;
    int64_t boots = 0;
};

// The tasks are in order of submission.
Replay simulate(std::span<const Task> tasks, const Settings& settings);

} // namespace nagi::jobs
