// The accounting logs of PBS Professional, OpenPBS and Torque: "date;type;id;key=value key=value...".
#include "tools/mcjobs/read/readers.h"
#include "tools/mcjobs/text/text.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace nagi::jobs {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_entry(const Row& row)
{
    return row.size() >= 3 && row[0].find(':') != npos && is_digit(row[0].front()) && row[1].size() == 1 &&
           std::isalpha(static_cast<unsigned char>(row[1].front()));
}

class Attributes {
public:
    explicit Attributes(std::string_view text)
    {
        for (size_t equals = 0; (equals = text.find('=')) != npos;) {
            const std::string_view key = text.substr(0, equals);
            text.remove_prefix(equals + 1);
            const bool quoted =
                (text.starts_with('"') || text.starts_with('\'')) && text.find(text[0], 1) != npos;
            const size_t end = std::min(text.find(quoted ? text[0] : ' ', quoted), text.size());
            items_.emplace_back(key.substr(key.rfind(' ') + 1), text.substr(quoted, end - quoted));
            text.remove_prefix(end + quoted);
        }
    }

    std::string_view text(std::string_view key) const
    {
        const auto found =
            std::find_if(items_.begin(), items_.end(), [&](auto& item) { return item.first == key; });
        return found == items_.end() ? "" : trim(found->second, "\r");
    }

    double number(Kind kind, std::string_view key) const
    {
        std::string_view value = text(key);
        // PBS's kb is 1024 bytes, which a bare k means here.
        if (kind == Kind::Bytes && value.ends_with('b'))
            value.remove_suffix(1);
        if (means_unknown(value))
            return unknown;
        return in_field(key, [&] {
            const bool clock = kind == Kind::Duration && value.find(':') != npos;
            return clock ? parse_slurm_clock(value) : Numbers().quantity(kind, value);
        });
    }

    // PBS writes 0 for what has not happened.
    double time(std::string_view key) const
    {
        const double seconds = number(Kind::Plain, key);
        return seconds > 0 ? seconds : unknown;
    }

private:
    std::vector<std::pair<std::string_view, std::string_view>> items_;
};

double count_of(std::string_view text) { return Numbers().quantity(Kind::Count, text); }

struct Size {
    double nodes = unknown, procs = unknown, gpus = unknown;
};

// a/0*4+b/0*4 from PBS, and a/0+a/1 or a/0-3,6 from Torque.
Size size_of_places(std::string_view places)
{
    std::set<std::string_view> hosts;
    double slots = 0;
    for (const std::string_view place : split(places, "+")) {
        hosts.insert(place.substr(0, place.find_first_of("/*")));
        if (place.find('*') != npos) {
            slots += count_of(after(place, "*"));
            continue;
        }
        slots += place.find('/') == npos;
        for (const std::string_view range : split(after(place, "/"), ",")) {
            const size_t dash = range.find('-');
            slots += dash == npos
                         ? 1
                         : std::abs(count_of(range.substr(dash + 1)) - count_of(range.substr(0, dash))) + 1;
        }
    }
    return hosts.empty() ? Size{} : Size{static_cast<double>(hosts.size()), slots};
}

// Torque's 2:ppn=16:gpus=1+n7:ppn=4, or PBS's 2:ncpus=16:ngpus=1.
Size size_of_request(std::string_view request)
{
    if (request.empty())
        return {};
    Size size{0, 0, 0};
    for (const std::string_view chunk : split(request.substr(0, request.find('#')), "+")) {
        const std::string_view first = chunk.substr(0, chunk.find(':'));
        const double nodes = all_digits(first) ? count_of(first) : 1;
        double procs = 1, gpus = 0;
        for (const std::string_view item : split(chunk, ":")) {
            const std::string_view key = item.substr(0, item.find('=')), value = after(item, "=");
            if (all_digits(value) && (key == "ppn" || key == "ncpus"))
                procs = count_of(value);
            else if (all_digits(value) && (key == "gpus" || key == "gpu" || key == "ngpus"))
                gpus = count_of(value);
        }
        size = {size.nodes + nodes, size.procs + nodes * procs, size.gpus + nodes * gpus};
    }
    return size;
}

void read_size(const Attributes& attributes, Job& job)
{
    const auto places = [&](std::string_view key) {
        return in_field(key, [&] { return size_of_places(attributes.text(key)); });
    };
    const Size held = places("exec_host"), counted = size_of_request(attributes.text("Resource_List.nodect"));
    Size asked;
    for (const char* key : {"Resource_List.nodes", "Resource_List.select", "Resource_List.nodect"})
        if (!known(asked.nodes))
            asked = size_of_request(attributes.text(key));
    job.nodes = known_or(held.nodes, known_or(counted.nodes, asked.nodes));
    // Torque leaves a default ncpus=1 beside ppn=4, and gives one slot to a job that asks by ncpus.
    const double listed = attributes.number(Kind::Count, "Resource_List.ncpus");
    job.procs =
        known_or(attributes.number(Kind::Count, "total_execution_slots"),
                 held.procs > held.nodes ? held.procs : std::fmax(listed, known_or(held.procs, asked.procs)));
    job.gpus = places("exec_gpus").procs;
    for (const char* key : {"Resource_List.ngpus", "Resource_List.gpus", "Resource_List.gpu"})
        if (const std::string_view value = attributes.text(key); !known(job.gpus) && all_digits(value))
            job.gpus = count_of(value);
    job.gpus = known_or(job.gpus, known_or(asked.gpus, 0));
}

Job to_job(const std::string& id, const Attributes& attributes)
{
    Job job;
    job.job_id = id;
    job.cluster = after(id, ".");
    job.user = plain(attributes.text("user"));
    job.account = plain(attributes.text("account"));
    if (const std::string_view project = attributes.text("project");
        job.account.empty() && project != "_pbs_project_default")
        job.account = plain(project);
    job.queue = plain(attributes.text("queue"));
    job.name = tidy(attributes.text("jobname"));
    if (const std::string_view status = attributes.text("Exit_status"); !status.empty())
        job.state = status == "0" ? "COMPLETED" : "FAILED";
    job.submit = known_or(attributes.time("ctime"), attributes.time("qtime"));
    job.start = attributes.time("start");
    job.end = attributes.time("end");
    job.elapsed = attributes.number(Kind::Duration, "resources_used.walltime");
    // The time used may include the earlier runs, which are billed by themselves.
    const double runs =
        known_or(attributes.number(Kind::Count, "run_count"), attributes.number(Kind::Count, "start_count"));
    if (runs > 1 && job.elapsed > job.end - job.start)
        job.elapsed = unknown;
    job.walltime = attributes.number(Kind::Duration, "Resource_List.walltime");
    job.cpu_seconds = attributes.number(Kind::Duration, "resources_used.cput");
    job.memory_bytes = attributes.number(Kind::Bytes, "resources_used.mem");
    read_size(attributes, job);
    return job;
}

class PbsReader {
public:
    PbsReader(char separator, Notation& notation, Sink& sink)
        : separator_(separator), notation_(notation), sink_(sink)
    {
        notation.dates.expect(DateOrder::MonthFirst);
    }

    void read(Row& row, size_t line)
    {
        if (!is_entry(row))
            throw std::invalid_argument("it does not have the form date;type;id;attributes");
        const char type = row[1].front();
        const std::string id = plain(row[2]);
        if (id.find("[]") != npos)
            return type == 'E' ? sink_.skipped() : void();
        drop_empty_tail(row);
        row.resize(std::max<size_t>(row.size(), 4));
        rejoin(row, 3, row.size() - 3, separator_);
        if (type == 'S')
            starts_[id] = row[0] + ';' + row[3];
        else if (type == 'R')
            read_rerun(id, row, line);
        else if (type == 'E')
            read_end(id, row);
        if (type == 'R' || type == 'E' || type == 'A')
            starts_.erase(id);
    }

private:
    void read_end(const std::string& id, const Row& row)
    {
        Job job = to_job(id, Attributes(row[3]));
        if (!known(job.end))
            throw std::invalid_argument("the E record has no end time; it may be cut short");
        if (!known(job.start))
            job.elapsed = known_or(job.elapsed, 0);
        complete(job);
        sink_.job(job);
    }

    // PBS's R record describes the run that it ends. Torque's is empty, and the S record must do.
    void read_rerun(const std::string& id, const Row& row, size_t line)
    {
        Job job = to_job(id, Attributes(row[3]));
        if (!known(job.start) || !(known(job.end) || known(job.elapsed))) {
            const auto found = starts_.find(id);
            const std::string_view started = found == starts_.end() ? std::string_view() : found->second;
            const double length =
                started.empty() ? unknown : moment(row[0]) - moment(started.substr(0, started.find(';')));
            job = to_job(id, Attributes(after(started, ";")));
            job.end = job.start + length;
            if (!(job.end >= job.start)) {
                sink_.remark(line, "the start of this run is in an earlier log; import the two together if "
                                   "it is not yet stored");
                return sink_.skipped();
            }
        }
        job.state = "REQUEUED";
        complete(job);
        sink_.job(job);
    }

    double moment(std::string_view stamp) { return notation_.dates.parse(stamp, notation_.numbers); }

    char separator_;
    Notation& notation_;
    Sink& sink_;
    OpenStarts& starts_ = sink_.open_starts();
};

} // namespace

Format as_pbs(const Head& head)
{
    for (size_t at = 0; at < std::min(head.size(), most_title_lines); ++at) {
        for (const char separator : separators) {
            const Row row = cells_of(head[at], separator);
            const bool has_attributes =
                row.size() >= 4 && row[3].find_first_of("=:") != npos && !starts_with_digit(row[3]);
            if (!is_entry(row) || !(has_attributes || (row[1] == "R" && separator == ';' && row.size() == 4)))
                continue;
            return {"pbs", [at, separator](Lines& lines, Notation& notation, Sink& sink) {
                        lines.skip(at);
                        lines.keep_returns();
                        PbsReader reader(separator, notation, sink);
                        each_row(Rows(lines, separator), sink,
                                 [&](Row& row) { reader.read(row, lines.number()); });
                    }};
        }
    }
    return {};
}

} // namespace nagi::jobs
