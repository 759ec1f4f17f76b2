#include "tools/mcjobs/store/writer.h"

#include "tools/mcjobs/store/identity.h"
#include "tools/mcjobs/store/schema.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace nagi::jobs {
namespace {

constexpr size_t most_with_same_id = 5000, most_cached_ids = 100'000;

// Those within reach of the times from ?3 to ?4. An index serves each half of the OR.
constexpr const char* select_sql = R"(
    SELECT id, job_id, cluster, l.user, l.name, l.state, source, submit, coalesce(l.start, r.start),
           coalesce(l.end, iif(l.start IS NULL, r.end, NULL)), elapsed, elapsed_so_far, suspended, zone_offset
    FROM logged l LEFT JOIN recorded r USING (id)
    WHERE ((job_id = ?1 AND coalesce(l."end", 1e18) >= ?3) OR (raw_id = ?2 AND coalesce(l."end", 1e18) >= ?3))
      AND coalesce(submit, l.start, 0) <= ?4)";

// Adds the sums in `rows` to those of their job.
std::string add_ranks_sql(std::string_view rows)
{
    // The texts are those of the earliest rank, and one failure fails the job.
    std::string sql = fmt::format(R"(
        INSERT INTO recorded {}
        ON CONFLICT DO UPDATE SET
            user = iif(excluded.start < start, excluded.user, user),
            name = iif(excluded.start < start, excluded.name, name),
            start = min(start, excluded.start))",
                                  rows);
    for (const char* name : {"state", "\"end\"", "read_max", "write_max"})
        sql += fmt::format(", {0} = coalesce(max({0}, excluded.{0}), {0}, excluded.{0})", name);
    for (const char* name :
         {"nodes", "procs", "cpu_seconds", "memory_bytes", "read_bytes", "write_bytes", "ranks",
          "core_seconds", "linux_wait", "local_calls", "forwarded_calls", "interrupts"})
        sql += fmt::format(", {0} = coalesce({0} + excluded.{0}, {0}, excluded.{0})", name);
    for (const char* name : {"operations", "memory_read_bytes"}) // Unknown if any rank's part is.
        sql += fmt::format(", {0} = {0} + excluded.{0}", name);
    return sql;
}

std::string insert_sql()
{
    return "INSERT INTO logged VALUES (NULL, " + for_fields(", ", [](std::string_view, int) { return "?"; }) +
           ", ?, ?)";
}

// What a source does not know stays as it was.
std::string update_sql()
{
    const auto assign = [](std::string_view name, int at) {
        return fmt::format("{0} = coalesce(?{1}, {0})", name, at);
    };
    const auto differs = [](std::string_view name, int at) {
        return fmt::format("coalesce(?{1}, {0}) IS NOT {0}", name, at);
    };
    return fmt::format("UPDATE logged SET {} WHERE ({}) AND id = ?", for_fields(", ", assign),
                       for_fields(" OR ", differs));
}

Statement& bind_fields(Statement& statement, const Job& job)
{
    statement.with();
    for (const TextField& field : text_fields())
        statement.bind(job.*field.member);
    for (const NumberField& field : number_fields())
        statement.bind(job.*field.member);
    return statement;
}

// The 42 of PBS's 42.server.
std::string without_server(const std::string& id)
{
    const size_t dot = id.find('.');
    const bool has_server =
        is_digit(id.front()) && dot != std::string::npos && !all_digits(id.substr(dot + 1));
    return has_server ? id.substr(0, dot) : id;
}

bool servers_differ(std::string_view one, std::string_view other)
{
    return one.find('.') != one.npos && other.find('.') != other.npos && !one.starts_with(other) &&
           !other.starts_with(one);
}

Database& begin(Database& database)
{
    database.exec("BEGIN IMMEDIATE");
    prepare_schema(database);
    return database;
}

} // namespace

Writer::Writer(Database& database)
    : database_(begin(database)), select_(database, select_sql), insert_(database, insert_sql()),
      update_(database, update_sql()),
      update_origin_(database, "UPDATE logged SET source = ?, zone_offset = ? WHERE id = ?"),
      note_record_(database, "INSERT OR IGNORE INTO records VALUES (?, ?, ?)"),
      add_rank_(database,
                add_ranks_sql("VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?)")),
      select_cores_(database, "SELECT group_concat(cores), count(*) FROM hosts WHERE id = ? AND host = ?"),
      store_cores_(database, "REPLACE INTO hosts VALUES (?, ?, ?)"),
      add_sample_(database, "INSERT OR IGNORE INTO samples VALUES (?, ?, ?, ?)")
{
}

Writer::SameId Writer::with_same_id(const Job& job)
{
    const double first = known_or(job.arrival(), job.end),
                 last = known_or(job.end, known_or(job.start, first));
    SameId found;
    for (select_.with(job.job_id, job.raw_id, known_or(first - zone_slack, -year_2200),
                      known_or(last + zone_slack, year_2200));
         select_.step();) {
        if (servers_differ(job.job_id, select_.text(1)))
            continue;
        found.rows.push_back(select_.number(0));
        Job& stored = found.jobs.emplace_back();
        int column = 0;
        for (const auto text :
             {&Job::job_id, &Job::cluster, &Job::user, &Job::name, &Job::state, &Job::source})
            stored.*text = select_.text(++column);
        for (const auto number : {&Job::submit, &Job::start, &Job::end, &Job::elapsed, &Job::elapsed_so_far,
                                  &Job::suspended, &Job::zone_offset})
            stored.*number = select_.number(++column);
    }
    if (known(first) && found.rows.size() > most_with_same_id)
        throw std::invalid_argument(fmt::format("more than {} jobs within two days have the id {}",
                                                most_with_same_id, quote(job.job_id)));
    return found;
}

double Writer::insert(const Job& job)
{
    bind_fields(insert_, job).bind(job.source);
    insert_.bind(job.zone_offset);
    insert_.step();
    return static_cast<double>(database_.getLastInsertRowid());
}

Outcome Writer::add(Job& job)
{
    if (job.raw_id.empty())
        job.raw_id = without_server(job.job_id);
    const SameId stored = with_same_id(job);
    if (!known(job.arrival()) && !known(job.end)) {
        const auto count = std::count_if(stored.jobs.begin(), stored.jobs.end(),
                                         [&](const Job& other) { return !clusters_differ(job, other); });
        if (count > 1)
            throw std::invalid_argument(fmt::format("{} jobs have the id {}; give its start or its cluster",
                                                    count, quote(job.job_id)));
    }
    const std::optional<size_t> same = find_same_run(job, stored.jobs);
    const double row = same ? stored.rows[*same] : insert(job);
    const Outcome outcome = same ? update(job, stored.jobs[*same], row) : Outcome::Added;
    absorb_records(job, row, stored);
    return outcome;
}

Outcome Writer::update(Job& job, const Job& stored, double row)
{
    join_parts(job, stored);
    if (job.unfinished() &&
        (known(stored.elapsed) || known_or(job.elapsed_so_far, -1) < stored.elapsed_so_far))
        return Outcome::Unchanged;  // an older log
    if (job.job_id == job.raw_id) { // it knows just one of the job's two names
        job.job_id.clear();
        job.raw_id.clear();
    }
    if (may_be_misread(stored) && job.source.starts_with("sacct") && !job.name.empty() &&
        job.name != stored.name)
        Statement(database_, "UPDATE logged SET account = NULL, queue = NULL, priority = NULL WHERE id = ?")
            .with(row)
            .step();
    if (known(job.arrival()) &&
        (job.source != stored.source || known_or(job.zone_offset, 1) != known_or(stored.zone_offset, 1)))
        update_origin_.with(job.source, job.zone_offset, row).step();
    bind_fields(update_, job).bind(row);
    update_.step();
    return database_.getChanges() > 0 ? Outcome::Updated : Outcome::Unchanged;
}

// The records of steps that lie days apart make several jobs, until a log shows that they are one.
void Writer::absorb_records(const Job& job, double row, const SameId& others)
{
    for (size_t at = 0; at < others.rows.size(); ++at) {
        const Job& other = others.jobs[at];
        const double old_row = others.rows[at];
        const double until = known_or(job.end, job.start + job.elapsed_so_far);
        if (old_row == row || is_run(other) || known(other.submit) || clusters_differ(job, other) ||
            !(other.start < until && other.end > job.start))
            continue;
        const std::string add_sums = add_ranks_sql(R"(
            SELECT ?1, user, name, state, start, "end", NULL, NULL, cpu_seconds, memory_bytes, read_bytes, write_bytes, read_max,
                   write_max, ranks, core_seconds, linux_wait, local_calls, forwarded_calls, interrupts,
                   operations, memory_read_bytes
            FROM recorded WHERE id = ?2)");
        Statement(database_, add_sums).with(row, old_row).step();
        const auto keep = [](std::string_view name, int) {
            return fmt::format("{0} = coalesce(logged.{0}, old.{0})", name);
        };
        Statement(database_,
                  fmt::format("UPDATE logged SET {} FROM logged old WHERE logged.id = ? AND old.id = ?",
                              for_fields(", ", keep)))
            .with(row, old_row)
            .step();
        for (const char* table : {"hosts", "samples"})
            Statement(database_, fmt::format("UPDATE OR IGNORE {} SET id = ? WHERE id = ?", table))
                .with(row, old_row)
                .step();
        if (database_.getChanges() > 0)
            resampled_rows_.insert(row);
        for (const char* table : {"hosts", "samples", "sampled", "recorded", "logged"})
            Statement(database_, fmt::format("DELETE FROM {} WHERE id = ?", table)).with(old_row).step();
    }
}

// How many nodes and cores the job had not held before. Its steps use the same ones again.
std::pair<double, double> Writer::claim_cores(double row, const RankRecord& record)
{
    select_cores_.with(row, record.host).step();
    std::string cores(select_cores_.text(0));
    const bool new_host = select_cores_.number(1) == 0;
    select_cores_.step();
    double added = 0;
    for (const double core : record.cores) {
        if (const std::string word = fmt::format("<{}>", core); cores.find(word) == std::string::npos) {
            cores += word;
            ++added;
        }
    }
    if (new_host || added > 0)
        store_cores_.with(row, record.host, cores).step();
    return {new_host, record.cores.empty() ? unknown : added};
}

Outcome Writer::add(RankRecord& record)
{
    const Job& rank = record.job;
    Job job;
    const bool scheduled = !rank.job_id.empty();
    job.job_id = scheduled ? rank.job_id : fmt::format("{}:{}:{}", record.host, record.pid, rank.start);
    job.raw_id = scheduled ? without_server(job.job_id) : job.job_id;
    job.cluster = rank.cluster;
    job.start = rank.start;
    job.end = rank.end;
    const SameId others = with_same_id(job);
    const std::optional<size_t> stored = find_same_run(job, others.jobs);

    note_record_.with(rank.start, record.host, record.pid).step();
    if (database_.getChanges() == 0)
        return Outcome::Unchanged;
    job.start = job.end = unknown;
    const double row = stored ? others.rows[*stored] : insert(job);
    const auto [nodes, procs] = claim_cores(row, record);
    add_rank_
        .with(row, rank.user, rank.name, rank.state, rank.start, rank.end, nodes, procs, rank.cpu_seconds,
              rank.memory_bytes, rank.read_bytes, rank.write_bytes, rank.read_max, rank.write_max,
              rank.core_seconds, rank.linux_wait, rank.local_calls, rank.forwarded_calls, rank.interrupts,
              record.operations, record.memory_read_bytes)
        .step();
    return stored ? Outcome::Updated : Outcome::Added;
}

Outcome Writer::add(const Sample& sample, bool is_write, const std::string& cluster)
{
    if (sampled_ids_.size() > most_cached_ids)
        sampled_ids_.clear();
    if (!sampled_ids_.contains(sample.job_id)) {
        Job job;
        job.job_id = sample.job_id;
        job.raw_id = without_server(sample.job_id);
        sampled_ids_.emplace(sample.job_id, with_same_id(job));
    }
    double row = unknown;
    const SameId& stored = sampled_ids_.at(sample.job_id);
    const Job* owner = nullptr;
    for (size_t at = 0; at < stored.rows.size(); ++at) {
        const Job& job = stored.jobs[at];
        if (!(job.start <= sample.time && sample.time <= job.end) ||
            (!cluster.empty() && !job.cluster.empty() && job.cluster != cluster))
            continue;
        // One run of a job may start in the second in which another ends.
        if (owner && (owner->cluster != job.cluster || (owner->end != job.start && owner->start != job.end)))
            throw std::invalid_argument("two jobs with this id ran at this time; give --cluster");
        if (!owner || owner->start < job.start) {
            owner = &job;
            row = stored.rows[at];
        }
    }
    if (!known(row))
        return Outcome::Skipped;
    add_sample_.with(row, static_cast<double>(is_write), sample.time, sample.rate).step();
    if (database_.getChanges() == 0)
        return Outcome::Unchanged;
    resampled_rows_.insert(row);
    return Outcome::Added;
}

OpenStarts& Writer::open_starts()
{
    if (!open_starts_) {
        for (Statement select(database_, "SELECT * FROM open_starts"); select.step();)
            stored_starts_.emplace(select.text(0), select.text(1));
        open_starts_ = stored_starts_;
    }
    return *open_starts_;
}

void Writer::store_open_starts()
{
    if (!open_starts_ || *open_starts_ == stored_starts_)
        return;
    database_.exec("DELETE FROM open_starts");
    Statement insert(database_, "INSERT INTO open_starts VALUES (?, ?)");
    for (const auto& [id, line] : *open_starts_)
        insert.with(id, line).step();
}

void Writer::commit()
{
    store_open_starts();
    Statement summarise(database_, R"(
        REPLACE INTO sampled
        SELECT id, avg(rate) FILTER (WHERE NOT is_write), max(rate) FILTER (WHERE NOT is_write),
               avg(rate) FILTER (WHERE is_write), max(rate) FILTER (WHERE is_write)
        FROM samples WHERE id = ?)");
    for (const double row : resampled_rows_)
        summarise.with(row).step();
    database_.exec("COMMIT");
}

} // namespace nagi::jobs
