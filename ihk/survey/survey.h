// Who has what at one moment, and the forms in which mcstat prints it.
#pragma once

#include <array>

#include "ihk/lib/lists.h"

namespace nagi::ihk {

struct JobSurvey {
    nagi_job_status status;
    std::string user;
    std::string command; // Printable ASCII.
    CpuList cpus;
};

struct NodeMemory {
    unsigned node;
    uint64_t total;
    uint64_t free;
};

// Linux, a pool or an instance.
struct Partition {
    std::string name;
    CpuList cpus;
    std::vector<NodeMemory> memory;
    unsigned device = 0; // The numbers of CPUs and nodes are that device's.
};

struct InstanceSurvey : Partition {
    unsigned index;
    uint64_t status;
    std::string users; // Who may run jobs.
    std::vector<nagi_cpu_status> cores;
    std::vector<JobSurvey> jobs;
};

struct CardSurvey {
    nagi_device_status status;
    std::string processor; // Printable ASCII.
    Partition pool;
};

struct Survey {
    double time; // Seconds since 1970.
    Partition in_linux, pool;
    std::vector<InstanceSurvey> instances;
    std::vector<CardSurvey> cards{};

    std::vector<const Partition*> partitions() const;
};

// It reads memory, and interrupts no core.
Survey take_survey();

std::string printable(std::string_view text);

struct Counter {
    const char* name;
    __u64 nagi_core_counters::*field;
    const char* help;
};

extern const std::array<Counter, 14> counters;

// With `earlier`, the counters show what has happened since.
std::string as_tables(const Survey& survey, const Survey* earlier);
std::string as_json(const Survey& survey);
std::string as_prometheus(const Survey& survey);

} // namespace nagi::ihk
