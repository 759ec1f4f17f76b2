#include "tools/mcjobs/store/identity.h"

#include <algorithm>

namespace nagi::jobs {
namespace {

// The less, the surer.
struct Match {
    enum class By { Clock, Moment, MomentInOtherZone, OtherCluster, Shift, Nearness } by;
    double distance = 0;

    bool operator<(const Match& other) const
    {
        return by != other.by ? by < other.by : distance < other.distance;
    }
};

using By = Match::By;

constexpr double hour = 3600;

// With a time that is unknown, both are false.
bool same(double one, double other) { return std::abs(one - other) < 1; }
bool differ(double one, double other) { return std::abs(one - other) >= 1; }

// A job that was cancelled in the queue has only an end.
double begin_of(const Job& job) { return known_or(job.start, job.elapsed == 0 ? job.end : unknown); }
double known_until(const Job& job)
{
    return known_or(job.end, job.start + job.elapsed_so_far + known_or(job.suspended, 0));
}

bool precedes(const Job& one, const Job& other)
{
    return one.end <= begin_of(other) && (begin_of(one) < begin_of(other) || one.end < other.end);
}

// It is negative if they overlap, and the more so the better they do.
double gap(const Job& one, const Job& other)
{
    const auto first = [](const Job& job) { return known_or(job.start, known_or(job.arrival(), job.end)); };
    const auto last = [&](const Job& job) { return known_or(job.end, first(job)); };
    return std::fmax(first(one) - last(other), first(other) - last(one));
}

bool are_parts(const Job& job, const Job& stored)
{
    const auto from_slurm = [](const Job& row) { return row.source.starts_with("sacct"); };
    if (!from_slurm(job) || !(from_slurm(stored) || stored.source.empty()) ||
        !same(job.submit, stored.submit) || !differ(job.start, stored.start))
        return false;
    const Job &earlier = job.start < stored.start ? job : stored,
              &later = job.start < stored.start ? stored : job;
    // Slurm also moves a start, when it has had to boot the nodes. An export starts on a whole minute.
    if (earlier.state == "PENDING" || later.state == "PENDING" || std::fmod(later.start, 60) != 0)
        return false;
    return earlier.unfinished() || later.start < earlier.end ||
           (later.start == earlier.end && !earlier.may_run_again());
}

bool same_moment(const Job& job, const Job& stored)
{
    if (are_parts(job, stored))
        return true;
    // These logs have one record for each run, and the clocks of two hosts may make the runs overlap.
    const bool from_events = job.source == "pbs" || job.source == "lsf" || job.source == "gridengine";
    if (from_events && (stored.source == job.source || stored.source.empty()) &&
        differ(job.start, stored.start))
        return false;
    if (precedes(job, stored) || precedes(stored, job))
        return false;
    if (known(job.submit - stored.submit))
        return same(job.submit, stored.submit) ||
               (same(job.start, stored.start) && !differ(job.end, stored.end));
    return same(job.start, stored.start) || same(job.end, stored.end) ||
           (known(job.end - stored.end) && gap(job, stored) < 0);
}

// The same log was read in another time zone. Summer time may put two zones an hour further apart
// between a job's submission and its start.
std::optional<Match> same_clock(const Job& job, const Job& stored)
{
    const double zones = job.zone_offset - stored.zone_offset;
    const double first =
        known_or(job.submit - stored.submit, known_or(job.start - stored.start, job.end - stored.end));
    const double distance = known_or(std::abs(job.start - stored.start + zones), 0);
    if (differ(zones, 0) && same(first + zones, 0) && (same(distance, 0) || same(distance, hour)))
        return Match{By::Clock, distance};
    return std::nullopt;
}

// Only rows of different origin can disagree about the zone without showing it.
bool origins_differ(const Job& job, const Job& stored)
{
    return job.source != stored.source || known(job.zone_offset) != known(stored.zone_offset);
}

// All their times lie apart as two time zones do.
bool shifted(const Job& job, const Job& stored)
{
    if (differ(job.elapsed, stored.elapsed) ||
        (job.may_run_again() != stored.may_run_again() && !job.state.empty() && !stored.state.empty() &&
         !job.unfinished() && !stored.unfinished()))
        return false;
    double first = unknown;
    for (const double shift : {job.submit - stored.submit, job.start - stored.start, job.end - stored.end}) {
        first = known_or(first, shift);
        if (differ(std::remainder(shift, hour / 4), 0) ||
            (differ(shift, first) && differ(std::abs(shift - first), hour)))
            return false;
    }
    return differ(first, 0) && std::abs(first) <= zone_slack;
}

// Slurm submits a job again at the moment when it requeues it.
bool is_next_run(const Job& one, const Job& next)
{
    return one.may_run_again() && next.arrival() >= one.end && next.arrival() < one.end + 60;
}

std::optional<Match> match_of(const Job& job, const Job& stored)
{
    if (clusters_differ(job, stored)) {
        // Two exports may call one cluster by two names.
        const bool same_run = same(job.submit, stored.submit) && same(job.start, stored.start) &&
                              !differ(job.end, stored.end) &&
                              (job.user == stored.user || may_be_misread(stored));
        return same_run && job.source != stored.source ? std::optional(Match{By::OtherCluster})
                                                       : std::nullopt;
    }
    const bool comparable = known(job.submit - stored.submit) || known(begin_of(job) - begin_of(stored));
    if (is_run(job) && is_run(stored) && comparable) {
        if (const std::optional<Match> clock = same_clock(job, stored))
            return clock;
        if (same_moment(job, stored)) // of a job's several runs, a row with no start means the last
            return Match{differ(job.zone_offset, stored.zone_offset) ? By::MomentInOtherZone : By::Moment,
                         known_or(std::abs(job.start - stored.start), 1 / known_or(stored.start, 1))};
        if (origins_differ(job, stored) && shifted(job, stored))
            return Match{By::Shift, std::abs(known_or(job.start - stored.start, job.submit - stored.submit))};
        return std::nullopt;
    }
    const double distance = known_or(std::abs(job.submit - stored.submit), known_or(gap(job, stored), 0));
    if (distance < 1 || (distance < zone_slack && !differ(job.elapsed, stored.elapsed)))
        return Match{By::Nearness, distance};
    return std::nullopt;
}

} // namespace

bool is_run(const Job& job) { return known(job.elapsed) || job.unfinished(); }

bool may_be_misread(const Job& stored)
{
    return stored.source.empty() && stored.name.find('|') != std::string::npos;
}

bool clusters_differ(const Job& one, const Job& other)
{
    return !one.cluster.empty() && !other.cluster.empty() && one.cluster != other.cluster;
}

std::optional<size_t> find_same_run(const Job& job, std::span<const Job> stored)
{
    // Runs of equal length can lie whole hours apart, but then they also follow each other.
    const bool zones_agree = std::any_of(stored.begin(), stored.end(), [&](const Job& other) {
        return origins_differ(job, other) && (is_next_run(job, other) || is_next_run(other, job));
    });
    std::optional<size_t> found;
    std::optional<Match> best;
    for (size_t at = 0; at < stored.size(); ++at) {
        const std::optional<Match> like = match_of(job, stored[at]);
        if (like && !(like->by == By::Shift && zones_agree) && (!best || *like < *best)) {
            best = like;
            found = at;
        }
    }
    return found;
}

void join_parts(Job& job, const Job& stored)
{
    if (!are_parts(job, stored))
        return;
    const auto paused_in = [](const Job& part) { return known_or(part.end - part.start - part.elapsed, 0); };
    const double paused = gap(job, stored) >= 0 ? paused_in(job) + paused_in(stored)
                                                : std::max(paused_in(job), paused_in(stored));
    const double until = std::fmax(known_until(job), known_until(stored));
    if (!stored.unfinished() && !(known_until(job) > stored.end))
        job.state = stored.state;
    job.start = std::min(job.start, stored.start);
    job.end = job.unfinished() ? unknown : until;
    (job.unfinished() ? job.elapsed_so_far : job.elapsed) = until - job.start - paused;
}

} // namespace nagi::jobs
