// Whether two rows with one id describe the same run.
//
// Schedulers use an id again, for a requeued job or when their counter wraps. To join two runs is to
// bill one of them to nobody, and to keep one run twice is to bill it twice.
#pragma once

#include "tools/mcjobs/model/job.h"

#include <optional>

namespace nagi::jobs {

// Two sources may disagree about a job's times by as much as two time zones can.
inline constexpr double zone_slack = 26 * 3600;

// It tells how long the job ran, or that it has not ended. Other rows only add measurements.
bool is_run(const Job& job);
bool clusters_differ(const Job& one, const Job& other);

// Schema version 1 took any spare bar in a row of sacct for part of the name, and so shifted other cells.
bool may_be_misread(const Job& stored);

// Which of the stored jobs with its id is this job, if any.
std::optional<size_t> find_same_run(const Job& job, std::span<const Job> stored);

// sacct --truncate cuts a run at the edges of each export. If `job` and `stored` are two such parts,
// this makes `job` cover both.
void join_parts(Job& job, const Job& stored);

} // namespace nagi::jobs
