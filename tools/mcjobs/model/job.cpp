#include "tools/mcjobs/model/job.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>
#include <vector>

namespace nagi::jobs {
namespace {

// Adding a field changes the database: see schema_version. It goes last, so that no column moves.
constexpr auto texts = std::to_array<TextField>({
    {"job_id", &Job::job_id, "jobnumber id job"},
    {"raw_id", &Job::raw_id, "jobidraw"},
    {"cluster", &Job::cluster, ""},
    {"user", &Job::user, "username owner userid uid"},
    {"account", &Job::account, "project"},
    {"queue", &Job::queue, "partition"},
    {"priority", &Job::priority, "qos"},
    {"name", &Job::name, "jobname command"},
    {"state", &Job::state, "status finalstate"},
    {"shape", &Job::shape, "nodeshape"},
});

constexpr auto numbers = std::to_array<NumberField>({
    {"submit", &Job::submit, Kind::Time, "submittime submitted submissiontime"},
    {"start", &Job::start, Kind::Time, "starttime started startingtime"},
    {"end", &Job::end, Kind::Time, "endtime ended finishtime"},
    {"wait", &Job::wait, Kind::Duration, "waittime waitingtime"},
    {"elapsed", &Job::elapsed, Kind::Duration, "elapsedraw elapsedtime runtime duration executiontime"},
    {"walltime", &Job::walltime, Kind::Duration, "timelimit timelimitraw requestedtime limit"},
    {"nodes", &Job::nodes, Kind::Count, "nnodes allocnodes reqnodes"},
    {"procs", &Job::procs, Kind::Count,
     "ncpus alloccpus cpus cores processors reqcpus requestednumberofresources"},
    {"cpu_seconds", &Job::cpu_seconds, Kind::Duration, "totalcpu"},
    {"memory_bytes", &Job::memory_bytes, Kind::Bytes, "peakmemory maxrss"},
    {"disk_quota", &Job::disk_quota, Kind::Bytes, "quota nodequota"},
    {"io_bytes", &Job::io_bytes, Kind::Bytes, "io"},
    {"read_bytes", &Job::read_bytes, Kind::Bytes, "bytesread read"},
    {"write_bytes", &Job::write_bytes, Kind::Bytes, "byteswritten write written"},
    {"read_mean", &Job::read_mean, Kind::Rate, "meanread readrate"},
    {"read_max", &Job::read_max, Kind::Rate, "maxread"},
    {"write_mean", &Job::write_mean, Kind::Rate, "meanwrite writerate"},
    {"write_max", &Job::write_max, Kind::Rate, "maxwrite"},
    {"flops", &Job::flops, Kind::Flops, ""},
    {"memory_bandwidth", &Job::memory_bandwidth, Kind::Rate, "membandwidth membw"},
    {"flops_share", &Job::flops_share, Kind::Share, "rf flopsratio"},
    {"memory_share", &Job::memory_share, Kind::Share, "rm memoryratio bandwidthshare"},
    {"peak_power", &Job::peak_power, Kind::Power, "maxpower power"},
    {"energy", &Job::energy, Kind::Energy, "consumedenergyraw consumedenergy"},
    {"ranks", &Job::ranks, Kind::Count, ""},
    {"core_seconds", &Job::core_seconds, Kind::Plain, ""},
    {"linux_wait", &Job::linux_wait, Kind::Plain, "linuxwaitseconds"},
    {"local_calls", &Job::local_calls, Kind::Count, ""},
    {"forwarded_calls", &Job::forwarded_calls, Kind::Count, ""},
    {"interrupts", &Job::interrupts, Kind::Count, ""},
    {"gpus", &Job::gpus, Kind::Count, "ngpus numgpus allocgpus"},
    {"suspended", &Job::suspended, Kind::Duration, "suspendedtime"},
    {"elapsed_so_far", &Job::elapsed_so_far, Kind::Duration, ""},
});

std::vector<unsigned> extents(std::string_view shape)
{
    std::vector<unsigned> found;
    for (;;) {
        unsigned extent = 0;
        const auto [rest, error] = std::from_chars(shape.begin(), shape.end(), extent);
        if (error != std::errc() || (rest != shape.end() && *rest != 'x' && *rest != 'X'))
            return {};
        found.push_back(extent);
        if (rest == shape.end())
            return found;
        shape = {rest + 1, shape.end()};
    }
}

} // namespace

void complete_times(Job& job)
{
    if (job.state == "PENDING") // any start is a forecast
        job.start = job.wait = unknown;
    else if (job.unfinished())
        job.elapsed_so_far = known_or(job.elapsed_so_far, job.elapsed);
    if (job.unfinished())
        job.end = job.elapsed = unknown;
    if (job.state == "REVOKED") // another cluster of the federation ran it, and logs it
        job.elapsed = 0;
    if (job.end < job.start)
        throw std::invalid_argument("the job ends before it starts");
    job.start = known_or(job.start, job.submit + job.wait);
    const double paused = known_or(job.suspended, 0);
    if (job.ran())
        job.start = known_or(job.start, job.end - job.elapsed - paused);
    job.elapsed = known_or(job.elapsed, std::max(job.end - job.start - paused, 0.0));
    job.end = known_or(job.end, job.start + job.elapsed + paused);
    for (const NumberField& field : numbers)
        if ((field.kind == Kind::Time || field.kind == Kind::Duration) && field.member != &Job::cpu_seconds &&
            job.*field.member >= year_2200)
            throw std::invalid_argument(std::string(field.name) + " reaches beyond the year 2200");
}

std::span<const TextField> text_fields() { return texts; }
std::span<const NumberField> number_fields() { return numbers; }

int dimensions(std::string_view shape) { return static_cast<int>(extents(shape).size()); }

bool Job::unfinished() const { return state == "RUNNING" || state == "PENDING" || state == "SUSPENDED"; }

bool Job::may_run_again() const
{
    return state.starts_with("REQUEUE") || state == "RESIZING" || state == "PREEMPTED" ||
           state == "NODE_FAIL";
}

double Job::moved_bytes() const
{
    const double read = known_or(read_bytes, read_mean * elapsed);
    const double written = known_or(write_bytes, write_mean * elapsed);
    return known_or(io_bytes, known_or(read + written, std::fmax(read, written)));
}

void complete(Job& job)
{
    if (job.job_id.empty())
        job.job_id = job.raw_id;
    if (job.job_id.empty())
        throw std::invalid_argument("the job has no id");
    complete_times(job);
    if (const auto sides = extents(job.shape); !known(job.nodes) && !sides.empty()) {
        job.nodes = 1;
        for (const unsigned side : sides)
            job.nodes = std::min(job.nodes * side, 1e18);
    }
    // Slurm reports 0 where it has no meter.
    if (job.energy == 0)
        job.energy = unknown;
    if (job.walltime == 0)
        job.walltime = unknown;
}

} // namespace nagi::jobs
