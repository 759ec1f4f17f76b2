// LSF's lsb.acct. A JOB_FINISH record is a list of fields without names, some of them counted lists.
#include "tools/mcjobs/read/readers.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace nagi::jobs {
namespace {

constexpr auto npos = std::string_view::npos;

// Places from the start of the record.
enum : size_t {
    EventTime = 2,
    JobId = 3,
    AskedSlots = 6,
    Submit = 7,
    Start = 10,
    User = 11,
    Queue = 12,
    Request = 13,
    AskedHosts = 22
};
// Places from the end of the list of execution hosts.
enum : size_t {
    Status = 0,
    Name = 2,
    UserTime = 4,
    SystemTime = 5,
    Project = 24,
    Index = 29,
    Memory = 30,
    Extensions = 53
};
// Places from the end of the hosts' usage. LSF 9.1 added these.
enum : size_t { RunLimit = 0, EffectiveRequest = 3, RunTime = 13 };

constexpr double status_done = 64;

bool is_event(std::string_view type) { return type.starts_with("JOB_") || type.starts_with("EVENT_"); }

class Fields {
public:
    explicit Fields(const Row& row) : row_(row) {}

    bool has(size_t place) const { return place < row_.size(); }

    const std::string& text(size_t place) const
    {
        if (!has(place))
            throw std::invalid_argument(fmt::format("the record is cut short after {} fields", row_.size()));
        return row_[place];
    }

    // LSF writes -1 for what it does not know.
    double number(size_t place) const
    {
        const std::string& cell = text(place);
        const double value =
            in_field(fmt::format("field {}", place + 1), [&] { return Numbers().number(cell); });
        return value < 0 ? unknown : value;
    }

    // And 0 for a time or a limit that is not set.
    double positive(size_t place) const
    {
        const double value = number(place);
        return value > 0 ? value : unknown;
    }

    // The place after a count and that many items.
    size_t after_list(size_t place, size_t fields_in_item = 1) const
    {
        const double count = std::min(known_or(number(place), 0), static_cast<double>(row_.size()));
        return place + 1 + static_cast<size_t>(count) * fields_in_item;
    }

private:
    const Row& row_;
};

// Each slot names its host, or "16*host" stands for 16 of them.
void count_slots(const Fields& fields, size_t begin, size_t end, Job& job)
{
    std::set<std::string_view> hosts;
    double slots = 0;
    for (size_t place = begin; place < end; ++place) {
        const std::string_view host = fields.text(place);
        const size_t star = host.find('*');
        hosts.insert(host.substr(star + 1));
        slots += star == npos ? 1 : parse_quantity(Kind::Count, host.substr(0, star));
    }
    job.nodes = hosts.empty() ? unknown : static_cast<double>(hosts.size());
    job.procs = hosts.empty() ? fields.number(AskedSlots) : slots;
}

// rusage[mem=6000.00:ngpus_physical=2.00/host]
double count_gpus(std::string_view request, const Job& job)
{
    for (const std::string_view item : split(after(request, "rusage["), ":,[] ")) {
        const std::string_view key = item.substr(0, item.find('=')), value = after(item, "=");
        if (key != "ngpus_physical" && key != "ngpus_excl_p" && key != "ngpus_shared" && key != "ngpus")
            continue;
        const std::string_view per = after(value, "/");
        return Numbers(DecimalMark::Point).quantity(Kind::Plain, value.substr(0, value.find('/'))) *
               (per == "task"  ? job.procs
                : per == "job" ? 1
                               : known_or(job.nodes, 1));
    }
    return 0;
}

// Returns the place of RunLimit, or npos if this version of LSF does not write it.
size_t find_tail(const Fields& fields, size_t extensions)
{
    constexpr size_t fields_of_host = 5; // and then a list of pairs
    if (!fields.has(extensions) || !fields.has(fields.after_list(extensions, 2)))
        return npos;
    size_t place = fields.after_list(extensions, 2);
    for (size_t hosts = fields.after_list(place) - place - 1; hosts > 0; --hosts) {
        place += fields_of_host;
        if (fields.has(place + 1) && all_digits(fields.text(place + 1)))
            place = fields.after_list(place + 1, 2) - 1;
    }
    return fields.has(place + 1 + RunTime) ? place + 1 : npos;
}

Job to_job(const Fields& fields)
{
    const size_t hosts = fields.after_list(AskedHosts), rest = fields.after_list(hosts);
    Job job;
    job.job_id = restore_id(plain(fields.text(JobId)));
    if (const double index = fields.number(rest + Index); index > 0)
        job.job_id += fmt::format("[{}]", index);
    job.user = plain(fields.text(User));
    job.account = plain(fields.text(rest + Project));
    job.queue = plain(fields.text(Queue));
    job.name = tidy(fields.text(rest + Name));
    job.submit = fields.positive(Submit);
    job.start = fields.positive(Start);
    job.end = fields.positive(EventTime);
    job.state = !known(job.start)                             ? "CANCELLED"
                : fields.number(rest + Status) == status_done ? "COMPLETED"
                                                              : "FAILED";
    job.cpu_seconds = fields.number(rest + UserTime) + fields.number(rest + SystemTime);
    job.memory_bytes = fields.positive(rest + Memory) * 1024;
    count_slots(fields, hosts + 1, rest, job);

    std::string_view request = fields.text(Request);
    if (const size_t tail = find_tail(fields, rest + Extensions); tail != npos) {
        job.walltime = fields.positive(tail + RunLimit);
        if (!fields.text(tail + EffectiveRequest).empty())
            request = fields.text(tail + EffectiveRequest);
        // It leaves out the time for which the job was suspended.
        if (const double run_time = fields.positive(tail + RunTime); run_time <= job.end - job.start)
            job.elapsed = run_time;
    }
    job.gpus = count_gpus(request, job);
    if (!known(job.start))
        job.elapsed = 0;
    complete(job);
    return job;
}

void read_record(const Row& row, Sink& sink)
{
    if (row.empty() || !is_event(row.front()))
        throw std::invalid_argument("it does not start with the type of an event, such as \"JOB_FINISH\"");
    if (row.front() != "JOB_FINISH")
        return sink.skipped();
    Job job = to_job(Fields(row));
    sink.job(job);
}

} // namespace

Format as_lsf(const Head& head)
{
    for (size_t at = 0; at < std::min(head.size(), most_title_lines); ++at) {
        const std::string_view line = trim(head[at], " \"");
        const size_t end = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ2_\"");
        // The version of LSF follows the type, which tells it from a header that starts with JOB_ID.
        if (!is_event(line) || end == npos || !starts_with_digit(trim(line.substr(end + 1), " \"")))
            continue;
        return {"lsf", [at, separator = line[end]](Lines& lines, Notation&, Sink& sink) {
                    lines.skip(at);
                    lines.keep_returns();
                    each_row(Rows(lines, separator), sink, [&](Row& row) { read_record(row, sink); });
                }};
    }
    return {};
}

} // namespace nagi::jobs
