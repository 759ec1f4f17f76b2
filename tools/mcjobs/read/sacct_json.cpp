// sacct --json. The file is one document of any size, so each job is dropped as soon as it is read.
#include "tools/mcjobs/read/json.h"
#include "tools/mcjobs/read/readers.h"
#include "tools/mcjobs/read/tres.h"
#include "tools/mcjobs/text/text.h"

#include <boost/iterator/iterator_facade.hpp>
#include <fmt/core.h>

namespace nagi::jobs {
namespace {

// The parser wants its input to end with the document, but several exports may stand in one file.
class Documents {
public:
    class Letters : public boost::iterator_facade<Letters, char, std::input_iterator_tag, char> {
    public:
        explicit Letters(Documents* source = nullptr) : source_(source) {}
        char dereference() const { return source_->piece_[source_->at_]; }
        void increment() { ++source_->at_; }
        bool equal(const Letters&) const { return source_->ended_ || !source_->fill(); }

    private:
        Documents* source_;
    };

    explicit Documents(Lines& lines) : lines_(lines) {}

    bool begin_next()
    {
        ended_ = false;
        while (fill() && is_filler(trim(std::string_view(piece_).substr(at_), "\n")))
            at_ = piece_.size();
        return fill();
    }
    void end_this() { ended_ = true; }

private:
    bool fill()
    {
        while (at_ >= piece_.size()) {
            at_ = 0;
            if (!lines_.next_piece(piece_)) {
                piece_.clear();
                return false;
            }
        }
        return true;
    }

    Lines& lines_;
    std::string piece_;
    size_t at_ = 0;
    bool ended_ = false;
};

// Slurm's NO_VAL and INFINITE, which older releases print as they are.
double value_at(const Json& root, JsonPath path)
{
    const double value = number_at(root, path);
    return value < 0xfffffffd ? value : unknown;
}

double moment(const Json& entry, const char* key)
{
    const double seconds = value_at(entry, {"time", key});
    return seconds > 0 ? seconds : unknown;
}

// As sacct's JobID column has it.
std::string full_id(const Json& entry, const std::string& raw_id)
{
    if (const double array = value_at(entry, {"array", "job_id"}); array > 0) {
        if (const double task = value_at(entry, {"array", "task_id"}); known(task))
            return fmt::format("{}_{}", array, task);
        if (const std::string tasks = text_at(entry, {"array", "task"}); !tasks.empty())
            return fmt::format("{}_[{}]", array, plain(tasks));
    }
    if (const double leader = value_at(entry, {"het", "job_id"}); leader > 0)
        return fmt::format("{}+{}", leader, known_or(value_at(entry, {"het", "job_offset"}), 0));
    return raw_id;
}

// From 23.11 it is a list of the base state and its flags, and a requeued run is PENDING and REQUEUED.
std::string state_of(const Json& entry)
{
    std::string state;
    for (const Json& item : member_at(entry, {"state", "current"}))
        if (const std::string word = plain(text_at(item, {}));
            state.empty() || word == "REQUEUED" || word == "RESIZING" || word == "REVOKED")
            state = word;
    return state;
}

std::string tres_name(const Json& item)
{
    const std::string name = text_at(item, {"name"});
    return text_at(item, {"type"}) + (name.empty() ? "" : "/" + name);
}

double cpu_seconds(const Json& entry)
{
    return value_at(entry, {"time", "total", "seconds"}) +
           known_or(value_at(entry, {"time", "total", "microseconds"}), 0) / 1e6;
}

void read_steps(const Json& entry, Job& job)
{
    double cpu = 0;
    for (const Json& step : member_at(entry, {"steps"})) {
        cpu += known_or(cpu_seconds(step), 0);
        // Despite its name, this holds what the step used: it is MaxRSS.
        for (const Json& item : member_at(step, {"tres", "requested", "max"}))
            if (const double bytes = number_at(item, {"count"}); bytes > 0 && tres_name(item) == "mem")
                job.memory_bytes = std::fmax(job.memory_bytes, bytes);
    }
    // An export without steps has 0 for the job.
    cpu = std::fmax(cpu, cpu_seconds(entry));
    job.cpu_seconds = cpu > 0 ? cpu : unknown;
}

Job to_job(const Json& entry)
{
    if (!known(value_at(entry, {"job_id"})) || !member_at(entry, {"time"}).is_object())
        throw std::invalid_argument("the job has no job_id or no time, so it is not from sacct --json");
    Job job;
    job.raw_id = fmt::format("{}", value_at(entry, {"job_id"}));
    job.job_id = full_id(entry, job.raw_id);
    for (const auto& [member, key] : {std::pair{&Job::user, "user"},
                                      {&Job::account, "account"},
                                      {&Job::cluster, "cluster"},
                                      {&Job::queue, "partition"},
                                      {&Job::priority, "qos"}}) {
        job.*member = plain(text_at(entry, {key}));
        if ((job.*member).empty())
            job.*member = plain(text_at(entry, {"association", key}));
    }
    job.name = tidy(text_at(entry, {"name"}));
    job.state = state_of(entry);
    job.submit = moment(entry, "submission");
    job.start = moment(entry, "start");
    job.end = moment(entry, "end");
    job.elapsed = value_at(entry, {"time", "elapsed"});
    job.suspended = value_at(entry, {"time", "suspended"});
    job.walltime = value_at(entry, {"time", "limit"}) * 60;

    Tres tres;
    for (const Json& item : member_at(entry, {"tres", "allocated"}))
        tres.add(tres_name(item), number_at(item, {"count"}));
    job.nodes = known_or(tres.nodes, value_at(entry, {"allocation_nodes"}));
    job.procs = known_or(tres.procs, value_at(entry, {"required", "CPUs"}));
    job.gpus = tres.gpus();
    job.energy = tres.energy;
    read_steps(entry, job);
    complete(job);
    return job;
}

// The jobs are the members of "jobs". jq may have cut them out, as an array or one by one.
class SacctJsonReader {
public:
    SacctJsonReader(Lines& lines, Sink& sink) : lines_(lines), sink_(sink), documents_(lines) {}

    void read()
    {
        const auto on_event = [this](int depth, Json::parse_event_t event, Json& value) {
            return keep(depth, event, value);
        };
        try {
            while (documents_.begin_next()) {
                key_.clear();
                const Json rest =
                    Json::parse(Documents::Letters(&documents_), Documents::Letters(), on_event);
                if (rest.contains("job_id"))
                    read_job(rest, lines_.number());
                else if (rest.is_object() && !member_at(rest, {"jobs"}).is_array())
                    sink_.bad_line(lines_.number(), "the JSON has no list of jobs");
                for (const Json& error : member_at(rest, {"errors"}))
                    sink_.bad_line(lines_.number(),
                                   "sacct failed, so jobs may be missing: " + text_at(error, {"error"}) +
                                       ' ' + text_at(error, {"description"}));
            }
        } catch (const Json::exception& error) {
            sink_.bad_line(lines_.number(), fmt::format("bad JSON, which spoils the rest of the file: {}",
                                                        json_complaint(error.what())));
        }
    }

private:
    bool keep(int depth, Json::parse_event_t event, const Json& value)
    {
        using Event = Json::parse_event_t;
        const bool at_job = key_.empty() ? depth == 1 : depth == 2 && key_ == "jobs";
        if (depth == 0 && (event == Event::object_end || event == Event::array_end))
            documents_.end_this();
        if (depth == 1 && event == Event::key)
            key_ = value.get<std::string>();
        else if (at_job && event == Event::object_start)
            job_line_ = lines_.number();
        else if (at_job && event == Event::object_end)
            return read_job(value, job_line_), false;
        return true;
    }

    void read_job(const Json& entry, size_t line)
    {
        try {
            Job job = to_job(entry);
            sink_.job(job);
        } catch (const std::invalid_argument& cause) {
            sink_.bad_line(line, fmt::format("job {}: {}", quote(text_at(entry, {"job_id"})), cause.what()));
        }
    }

    Lines& lines_;
    Sink& sink_;
    Documents documents_;
    std::string key_; // the document's member that is being read
    size_t job_line_ = 0;
};

} // namespace

Format as_sacct_json(const Head& head)
{
    if (is_json_with(head, "nagi_record") ||
        !(is_json_with(head, "jobs") || is_json_with(head, "allocation_nodes")))
        return {};
    return {"sacct-json", [](Lines& lines, Notation&, Sink& sink) { SacctJsonReader(lines, sink).read(); }};
}

} // namespace nagi::jobs
