// Grid Engine's accounting file: fields between colons or, from version 9, an object of JSON a line.
#include "tools/mcjobs/read/json.h"
#include "tools/mcjobs/read/readers.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace nagi::jobs {
namespace {

enum : size_t {
    Queue = 0,
    Host = 1,
    Owner = 3,
    Name = 4,
    Number = 5,
    Account = 6,
    Submit = 8,
    Start = 9,
    End = 10,
    Failed = 11,
    ExitStatus = 12,
    Wallclock = 13,
    MaxRss = 16,
    Project = 31,
    Environment = 33,
    Slots = 34,
    Task = 35,
    Cpu = 36,
    Category = 39,
    FieldCount = 43
};

constexpr double failed_to_migrate = 24, failed_to_reschedule = 25;

struct Entry {
    std::string queue, host, owner, name, account, project, environment, category, parallel_task;
    double number, task, submit, start, end, failed, exit_status, wallclock, slots, cpu, memory;
};

// Sun's Grid Engine counts seconds, Univa's milliseconds, and version 9 microseconds. 0 is never.
double moment(double count)
{
    return !(count > 0) ? unknown : count / (count > 1e14 ? 1e6 : count > 1e11 ? 1e3 : 1);
}

bool is_set(std::string_view text) { return !text.empty() && text != "NONE"; }

// A record names only the first host. By custom, parallel environments of these names have no other.
bool is_for_one_host(std::string_view environment)
{
    constexpr auto names = std::to_array<std::string_view>(
        {"none", "smp", "omp", "openmp", "shm", "shared", "sharedmem", "thread", "threads", "threaded"});
    return std::find(names.begin(), names.end(), lower(environment)) != names.end();
}

// -q all.q -l gpu=2,h_rt=7200 -soft -l gpu=4 -pe mpi 16
void read_category(std::string_view category, Job& job)
{
    job.gpus = 0;
    bool soft = false;
    for (const std::string_view item : split(category, " ,")) {
        soft = item == "-soft" || (soft && item != "-hard");
        const std::string_view key = item.substr(0, item.find('=')), value = after(item, "=");
        if (soft || !starts_with_digit(value))
            continue;
        if (key == "h_rt" || (key == "s_rt" && !known(job.walltime)))
            job.walltime = Numbers(DecimalMark::Point).quantity(Kind::Duration, value);
        else if (key == "gpu" || key == "gpus" || key == "ngpus" || key == "GPU")
            job.gpus = Numbers(DecimalMark::Point).quantity(Kind::Plain, value.substr(0, value.find('(')));
    }
}

class GridEngineReader {
public:
    explicit GridEngineReader(Sink& sink) : sink_(sink) {}

    void read(const Entry& entry)
    {
        Job job;
        job.job_id = entry.task > 0 ? fmt::format("{}[{}]", entry.number, entry.task)
                                    : fmt::format("{}", entry.number);
        job.start = moment(entry.start);
        // The tasks of a parallel job end before it does. Each repeats its slots, and must not be billed.
        if (is_set(entry.parallel_task)) {
            Tasks& tasks = tasks_[job.job_id];
            tasks.hosts.insert(entry.host);
            tasks.cpu += known_or(entry.cpu, 0);
            return sink_.skipped();
        }
        if (!known(job.start))
            return sink_.skipped();
        Tasks tasks = std::move(tasks_[job.job_id]);
        tasks_.erase(job.job_id);

        job.user = plain(entry.owner);
        // Only a project's members may name it. An account is any text, and "sge" if the user gives none.
        job.account = plain(is_set(entry.project)    ? entry.project
                            : entry.account == "sge" ? ""
                                                     : entry.account);
        job.queue = plain(entry.queue);
        job.name = tidy(entry.name);
        job.state = entry.failed == failed_to_migrate || entry.failed == failed_to_reschedule ? "REQUEUED"
                    : entry.failed > 0 || entry.exit_status > 0                               ? "FAILED"
                                                                                              : "COMPLETED";
        job.submit = moment(entry.submit);
        job.end = moment(entry.end);
        job.elapsed = entry.wallclock > 0 ? entry.wallclock : unknown; // it is 0 for a job that failed
        job.procs = entry.slots;
        if (!tasks.hosts.empty() || entry.slots == 1 || is_for_one_host(entry.environment)) {
            tasks.hosts.insert(entry.host);
            job.nodes = static_cast<double>(tasks.hosts.size());
        }
        job.cpu_seconds = entry.cpu + tasks.cpu;
        job.memory_bytes = entry.memory > 0 ? entry.memory : unknown;
        in_field("category", [&] { read_category(entry.category, job); });
        complete(job);
        sink_.job(job);
    }

private:
    struct Tasks {
        std::set<std::string> hosts;
        double cpu = 0;
    };

    Sink& sink_;
    std::map<std::string, Tasks> tasks_;
};

Entry from_fields(Row& row, Numbers& numbers)
{
    if (row.size() < FieldCount)
        throw std::invalid_argument(
            fmt::format("it has {} fields, and Grid Engine writes at least 43", row.size()));
    // The category may hold colons. After it come the I/O wait, the parallel task and the peak memory.
    const auto is_number = [](std::string_view text) {
        return starts_with_digit(text) && text.find_first_not_of("0123456789.,") == text.npos;
    };
    size_t last = Category;
    while (last + 3 < row.size() &&
           !(is_number(row[last + 1]) && !is_number(row[last + 2]) && is_number(row[last + 3]) &&
             row[last + 2].find_first_of(" =") == std::string::npos))
        ++last;
    if (last + 3 < row.size())
        rejoin(row, Category, last - Category + 1, ':');
    const auto number = [&](size_t place) {
        return in_field(fmt::format("field {}", place + 1), [&] {
            return means_unknown(row[place]) ? unknown : numbers.quantity(Kind::Plain, row[place]);
        });
    };
    return {row[Queue],         row[Host],         row[Owner],    row[Name],         row[Account],
            row[Project],       row[Environment],  row[Category], row[Category + 2], number(Number),
            number(Task),       number(Submit),    number(Start), number(End),       number(Failed),
            number(ExitStatus), number(Wallclock), number(Slots), number(Cpu),       number(MaxRss) * 1024};
}

Entry from_json(const Json& line)
{
    for (const char* key : {"job_number", "start_time", "end_time", "slots"})
        if (!known(number_at(line, {key})))
            throw std::invalid_argument(fmt::format("the record has no {}", key));
    // The groups under "usage" have changed their names between releases.
    const auto usage = [&](const char* key) {
        double value = number_at(line, {key});
        for (const char* group : {"rusage", "eusage", "usage"})
            value = known_or(value, number_at(line, {"usage", group, key}));
        return value;
    };
    const auto text = [&](const char* key) { return text_at(line, {key}); };
    const auto number = [&](const char* key) { return number_at(line, {key}); };
    return {text("qname"),         text("hostname"),
            text("owner"),         text("job_name"),
            text("account"),       text("project"),
            text("granted_pe"),    text("category"),
            text("pe_taskid"),     number("job_number"),
            number("task_number"), number("submission_time"),
            number("start_time"),  number("end_time"),
            number("failed"),      number("exit_status"),
            usage("ru_wallclock"), number("slots"),
            usage("cpu"),          usage("maxrss") > 0 ? usage("maxrss") : usage("ru_maxrss") * 1024};
}

void read_json_lines(Lines& lines, Notation&, Sink& sink)
{
    GridEngineReader reader(sink);
    each_json_object(lines, sink, [&](const std::string& text) {
        try {
            reader.read(from_json(Json::parse(text)));
        } catch (const Json::exception& error) {
            throw std::invalid_argument(fmt::format("bad JSON: {}", json_complaint(error.what())));
        }
    });
}

} // namespace

Format as_grid_engine(const Head& head)
{
    if (is_json_with(head, "job_number"))
        return {"gridengine", read_json_lines};
    for (size_t at = 0; at < std::min(head.size(), most_title_lines); ++at) {
        const Row row = cells_of(head[at], ':');
        if (row.size() < FieldCount || !all_digits(row[Number]) ||
            !std::all_of(&row[Submit], &row[ExitStatus], all_digits))
            continue;
        return {"gridengine", [at](Lines& lines, Notation&, Sink& sink) {
                    lines.skip(at);
                    lines.keep_returns();
                    GridEngineReader reader(sink);
                    Numbers numbers(DecimalMark::Point);
                    each_row(Rows(lines, ':'), sink,
                             [&](Row& row) { reader.read(from_fields(row, numbers)); });
                }};
    }
    return {};
}

} // namespace nagi::jobs
