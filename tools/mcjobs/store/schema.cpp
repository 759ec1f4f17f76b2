#include "tools/mcjobs/store/schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace nagi::jobs {
namespace {

constexpr int application_id = 0x4e61674a; // "NagJ"

constexpr const char* tables = R"(
-- What schedulers' logs and tables say. Every job has a row here, if only with its ids.
CREATE TABLE logged (id INTEGER PRIMARY KEY, {columns}, source TEXT, zone_offset REAL);

-- The sums over a job's mcexec records, the records already counted, and the cores that they held.
CREATE TABLE recorded (
    id INTEGER PRIMARY KEY REFERENCES logged, user TEXT, name TEXT, state TEXT, start REAL, "end" REAL,
    nodes REAL, procs REAL, cpu_seconds REAL, memory_bytes REAL, read_bytes REAL, write_bytes REAL,
    read_max REAL, write_max REAL, ranks REAL, core_seconds REAL, linux_wait REAL, local_calls REAL,
    forwarded_calls REAL, interrupts REAL);
CREATE TABLE records (start REAL, host TEXT, pid INTEGER, PRIMARY KEY (start, host, pid)) WITHOUT ROWID;
CREATE TABLE hosts (id INTEGER REFERENCES logged, host TEXT, cores TEXT, PRIMARY KEY (id, host)) WITHOUT ROWID;

-- A monitor's samples, and what they come to.
CREATE TABLE samples (
    id INTEGER REFERENCES logged, is_write INTEGER, time REAL, rate REAL,
    PRIMARY KEY (id, is_write, time, rate)) WITHOUT ROWID;
CREATE TABLE sampled (
    id INTEGER PRIMARY KEY REFERENCES logged, read_mean REAL, read_max REAL, write_mean REAL, write_max REAL);
)";

constexpr const char* from_version_1 = R"(
DROP INDEX by_job_id;
DROP INDEX by_raw_id;
ALTER TABLE logged ADD COLUMN gpus REAL;
ALTER TABLE logged ADD COLUMN suspended REAL;
ALTER TABLE logged ADD COLUMN elapsed_so_far REAL;
ALTER TABLE logged ADD COLUMN source TEXT;
ALTER TABLE logged ADD COLUMN zone_offset REAL;
)";

constexpr const char* since_version_2 = R"(
-- A job that cron starts keeps its id for thousands of runs, so the indexes also order them by time.
CREATE INDEX by_job_id ON logged (job_id, coalesce("end", 1e18));
CREATE INDEX by_raw_id ON logged (raw_id, coalesce("end", 1e18));

-- PBS's S records, until the run's end is imported.
CREATE TABLE open_starts (job_id TEXT PRIMARY KEY, line TEXT) WITHOUT ROWID;
)";

constexpr const char* since_version_3 = R"(
ALTER TABLE recorded ADD COLUMN operations REAL;
ALTER TABLE recorded ADD COLUMN memory_read_bytes REAL;

CREATE VIEW jobs AS SELECT l.id, {view}
    FROM logged l LEFT JOIN recorded r USING (id) LEFT JOIN sampled s USING (id);
)";

// Where a field of the view comes from. A scheduler knows best when and where a job ran, but it
// cannot see what the job used on the LWK.
std::string source_of(std::string_view quoted)
{
    const std::string_view name = quoted.substr(1, quoted.size() - 2);
    const auto among = [name](std::initializer_list<std::string_view> names) {
        return std::find(names.begin(), names.end(), name) != names.end();
    };
    const std::string_view direction = name.substr(0, name.find('_'));
    if (among({"user", "name", "state", "start", "end", "nodes", "procs"}))
        return fmt::format("coalesce(l.{0}, r.{0})", quoted);
    if (among({"cpu_seconds", "memory_bytes", "read_bytes", "write_bytes", "ranks", "core_seconds",
               "linux_wait", "local_calls", "forwarded_calls", "interrupts"}))
        return fmt::format("coalesce(r.{0}, l.{0})", name);
    if (among({"read_mean", "write_mean"}))
        return fmt::format("coalesce(s.{0}, l.{0}, r.{1}_bytes / (r.end - r.start))", name, direction);
    if (among({"read_max", "write_max"})) // the job's peak is at least any rank's, and at least its mean
        return fmt::format("coalesce(s.{0}, l.{0}, max(r.{0}, coalesce(r.{1}_bytes / (r.end - r.start), 0)))",
                           name, direction);
    if (among({"flops", "memory_bandwidth"}))
        return fmt::format("coalesce(l.{}, r.{} / (r.end - r.start))", name,
                           name == "flops" ? "operations" : "memory_read_bytes");
    if (name == "elapsed")
        return "coalesce(l.elapsed, iif(l.start IS NULL, r.end - r.start, NULL))";
    if (name == "elapsed_so_far")
        return "iif(l.elapsed IS NULL, l.elapsed_so_far, NULL)";
    if (name == "wait")
        return "coalesce(max(l.start - l.submit, 0), l.wait)";
    return fmt::format("l.{}", quoted);
}

// 0 for an empty database.
int version_of(Database& database)
{
    if (database.execAndGet("SELECT count(*) FROM sqlite_schema").getInt() == 0)
        return 0;
    if (database.execAndGet("PRAGMA application_id").getInt() != application_id)
        throw std::runtime_error("the database was not made by mcjobs");
    const int version = database.execAndGet("PRAGMA user_version").getInt();
    if (version < 1 || version > schema_version)
        throw std::runtime_error(fmt::format(
            "the database has schema version {}, and this mcjobs reads up to {}", version, schema_version));
    return version;
}

} // namespace

std::string for_fields(std::string_view separator,
                       const std::function<std::string(std::string_view, int)>& each)
{
    std::string out;
    int position = 0;
    const auto add = [&](std::string_view name) {
        out += position > 0 ? separator : "";
        out += each(fmt::format("\"{}\"", name), ++position);
    };
    for (const TextField& field : text_fields())
        add(field.name);
    for (const NumberField& field : number_fields())
        add(field.name);
    return out;
}

void prepare_schema(Database& database)
{
    const int version = version_of(database);
    if (version == schema_version)
        return;
    const std::string columns = for_fields(",\n    ", [](std::string_view name, int position) {
        return fmt::format("{} {}", name, position <= std::ssize(text_fields()) ? "TEXT" : "REAL");
    });
    const std::string view = for_fields(
        ",\n    ", [](std::string_view name, int) { return fmt::format("{} AS {}", source_of(name), name); });
    database.exec(version == 0 ? fmt::format(tables, fmt::arg("columns", columns)) : "DROP VIEW jobs");
    if (version == 1)
        database.exec(from_version_1);
    if (version < 2)
        database.exec(since_version_2);
    database.exec(fmt::format(since_version_3, fmt::arg("view", view)));
    database.exec(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, schema_version));
}

void each_job(Database& database, const Filter& filter, const JobVisitor& visit)
{
    if (version_of(database) == 0)
        return;
    // The NULLs stand for the last fields, which version 1 lacks.
    Statement query(database, R"(
        SELECT ranks > 0 AND (SELECT coalesce(l.start, l.elapsed) IS NULL FROM logged l WHERE l.id = jobs.id),
               *, NULL, NULL, NULL FROM jobs
        WHERE (?1 IS NULL OR user = ?1) AND (?2 IS NULL OR cluster = ?2) AND (?5 IS NULL OR account = ?5)
          AND (?3 IS NULL OR coalesce("end", start, submit) >= ?3)
          AND (?4 IS NULL OR coalesce("end", start, submit) < ?4)
        ORDER BY id)");
    query.with(filter.user, filter.cluster, filter.from, filter.to, filter.account);
    for (Job job; query.step(); visit(job)) {
        job.source = query.number(0) == 1 ? "record" : "";
        int column = 1;
        for (const TextField& field : text_fields())
            job.*field.member = query.text(++column);
        for (const NumberField& field : number_fields())
            job.*field.member = query.number(++column);
    }
}

} // namespace nagi::jobs
