// What is known of one run of a job, and the table of its fields that drives the database, CSV and JSON.
#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>

namespace nagi::jobs {

// Any number may be unknown. Arithmetic passes that on, and every comparison with it is false.
inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
inline bool known(double value) { return !std::isnan(value); }
inline double known_or(double value, double otherwise) { return known(value) ? value : otherwise; }

inline constexpr double year_2200 = 7'258'118'400;

// Times are seconds since 1970 UTC. The other units are seconds, bytes, watts and joules.
// A measurement covers the whole job, on all its nodes.
struct Job {
    std::string job_id;
    std::string raw_id; // what the job's processes and the monitors call it: 127 for Slurm's 123_4
    std::string cluster, user, account, queue, priority, name, state, shape;
    double submit = unknown, start = unknown, end = unknown;
    double wait = unknown, elapsed = unknown, walltime = unknown;
    double nodes = unknown, procs = unknown;
    double cpu_seconds = unknown, memory_bytes = unknown;
    double disk_quota = unknown; // for each node
    double io_bytes = unknown, read_bytes = unknown, write_bytes = unknown;
    double read_mean = unknown, read_max = unknown, write_mean = unknown, write_max = unknown;
    double flops = unknown, memory_bandwidth = unknown;
    double flops_share = unknown, memory_share = unknown;
    double peak_power = unknown, energy = unknown;
    double ranks = unknown, core_seconds = unknown, linux_wait = unknown;
    double local_calls = unknown, forwarded_calls = unknown, interrupts = unknown;
    double gpus = unknown, suspended = unknown;
    double elapsed_so_far = unknown; // of a job that has not ended

    // These two help to tell one run of a job from another, and are not among its fields.
    std::string source;           // the format of its log; empty if schema version 1 stored it
    double zone_offset = unknown; // seconds east of UTC, if its times named no zone

    bool ran() const { return elapsed > 0; }
    bool unfinished() const;
    // This run was cut off, so another may follow under the same id.
    bool may_run_again() const;
    // When it asked to run. A log without submission times knows of no earlier moment than the start.
    double arrival() const { return known_or(submit, known_or(start, end - elapsed)); }
    double moved_bytes() const;
};

using JobVisitor = std::function<void(const Job&)>;

// The jobs that a command works on. There may be more than fit in memory.
class Jobs {
public:
    virtual ~Jobs() = default;
    virtual void each(const JobVisitor& visit) = 0;
    // From now on no import can come between two passes over them.
    virtual void freeze() = 0;
};

// These derive the fields that follow from others, and throw std::invalid_argument if they contradict.
void complete(Job& job);
void complete_times(Job& job);

// The 3 of "8x4x2", or 0 if the shape is not of that form.
int dimensions(std::string_view shape);

enum class Kind { Time, Duration, Count, Bytes, Rate, Flops, Share, Power, Energy, Plain };

struct TextField {
    std::string_view name;
    std::string Job::*member;
    std::string_view aliases; // other names for its column, folded, the most trusted first
};

struct NumberField {
    std::string_view name;
    double Job::*member;
    Kind kind;
    std::string_view aliases;
};

std::span<const TextField> text_fields();
std::span<const NumberField> number_fields();

} // namespace nagi::jobs
