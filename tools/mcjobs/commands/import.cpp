#include "tools/mcjobs/commands/import.h"

#include "tools/mcjobs/read/readers.h"
#include "tools/mcjobs/store/writer.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <unistd.h>

namespace nagi::jobs {
namespace {

constexpr size_t most_bad_lines = 20;

volatile std::sig_atomic_t stop_signal = 0;

// Puts off a signal until the transaction is undone. SQLite would recover from sudden death too,
// but only at the next use, and until then the file would be wrong without its journal.
class DeferredSignals {
public:
    DeferredSignals()
    {
        struct sigaction note {};
        note.sa_handler = [](int signal) { stop_signal = signal; };
        for (size_t i = 0; i < signals.size(); ++i)
            if (sigaction(signals[i], nullptr, &before_[i]) == 0 && before_[i].sa_handler != SIG_IGN)
                sigaction(signals[i], &note, nullptr);
    }
    DeferredSignals(const DeferredSignals&) = delete;
    DeferredSignals& operator=(const DeferredSignals&) = delete;

    ~DeferredSignals()
    {
        for (size_t i = 0; i < signals.size(); ++i)
            sigaction(signals[i], &before_[i], nullptr);
        if (stop_signal)
            std::raise(stop_signal);
    }

    static bool pending() { return stop_signal != 0; }
    static void check()
    {
        if (pending())
            throw std::runtime_error("interrupted");
    }

private:
    static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP};
    std::array<struct sigaction, signals.size()> before_{};
};

enum class Content { Jobs, Reads, Writes };

class FileImport : public Sink {
public:
    FileImport(Writer& writer, const Inputs& inputs, const std::string& path, Content content)
        : writer_(writer), inputs_(inputs), path_(path), content_(content)
    {
    }

    Record run()
    {
        Lines lines(path_, inputs_.encoding);
        Notation notation{Numbers(inputs_.decimal), Dates(inputs_.timezone, inputs_.date_order)};
        Format format;
        try {
            if (lines.whole_in_head() && std::all_of(lines.head().begin(), lines.head().end(), is_filler)) {
                warn(path_ + ": the file is empty");
            } else {
                format = content_ == Content::Jobs ? detect_format(lines.head(), inputs_.columns)
                                                   : as_samples(lines.head());
                source_ = format.name;
                read_all(format, lines, notation, *this);
            }
        } catch (const std::invalid_argument& cause) {
            throw std::runtime_error(fmt::format("{}: {}", path_, cause.what()));
        }
        if (bad_ > most_bad_lines)
            warn(fmt::format("{}: {} more bad lines", path_, bad_ - most_bad_lines));
        if (!ignored_.empty())
            warn(fmt::format("{}: unknown columns are ignored: {}", path_, ignored_));
        if (content_ != Content::Jobs && of(Outcome::Skipped) > 0 &&
            of(Outcome::Added) + of(Outcome::Unchanged) == 0)
            warn(path_ + ": no sample falls within a stored job of its id; check --timezone");
        return {{"file", path_},
                {"format", std::string(format.name)},
                {"timezone", notation.dates.assumed_zone()},
                {"added", of(Outcome::Added)},
                {"updated", of(Outcome::Updated)},
                {"unchanged", of(Outcome::Unchanged)},
                {"skipped", of(Outcome::Skipped)},
                {"bad_lines", bad_}};
    }

    size_t bad_lines() const { return bad_; }

private:
    void job(Job& job) override
    {
        job.source = source_;
        count(writer_.add(in_cluster(job)));
    }
    OpenStarts& open_starts() override { return writer_.open_starts(); }
    void remark(size_t line, std::string_view text) override
    {
        if (++remarks_ <= most_bad_lines)
            warn(fmt::format("{}:{}: {}", path_, line, text));
    }
    void skipped() override { count(Outcome::Skipped); }
    void sample(const Sample& sample) override
    {
        count(writer_.add(sample, content_ == Content::Writes, inputs_.cluster));
    }
    void rank(RankRecord& record) override
    {
        in_cluster(record.job);
        count(writer_.add(record));
    }
    void ignored_column(std::string_view name) override
    {
        ignored_ += (ignored_.empty() ? "" : ", ") + quote(name);
    }

    void bad_line(size_t line, std::string_view cause) override
    {
        DeferredSignals::check();
        if (++bad_ <= most_bad_lines)
            warn(fmt::format("{}:{}: {}", path_, line, tidy(cause.substr(0, 400))));
        else if (!inputs_.skip_bad)
            throw std::runtime_error(path_ +
                                     " has still more bad lines, so nothing was imported; see --skip-bad");
    }

    Job& in_cluster(Job& job) const
    {
        if (!inputs_.cluster.empty())
            job.cluster = inputs_.cluster;
        return job;
    }

    void count(Outcome outcome)
    {
        DeferredSignals::check();
        ++outcomes_.at(static_cast<size_t>(outcome));
    }
    size_t of(Outcome outcome) const { return outcomes_.at(static_cast<size_t>(outcome)); }

    Writer& writer_;
    const Inputs& inputs_;
    const std::string& path_;
    Content content_;
    std::array<size_t, 4> outcomes_{};
    size_t bad_ = 0, remarks_ = 0;
    std::string source_, ignored_;
};

Result import_all(Database& database, const Inputs& inputs)
{
    Writer writer(database);
    Section files{"files", {}};
    size_t bad_lines = 0;
    for (const auto& [paths, content] : {std::pair{&inputs.files, Content::Jobs},
                                         {&inputs.io_read, Content::Reads},
                                         {&inputs.io_write, Content::Writes}}) {
        for (const std::string& path : *paths) {
            FileImport file(writer, inputs, path, content);
            files.records.push_back(file.run());
            bad_lines += file.bad_lines();
        }
    }
    if (bad_lines > 0 && !inputs.skip_bad)
        throw std::runtime_error(
            fmt::format("{} bad line{}, so nothing was imported; --skip-bad takes the rest", bad_lines,
                        bad_lines == 1 ? "" : "s"));
    // Ctrl-C also kills the writer of a pipe, which looks like the end of the input.
    DeferredSignals::check();
    writer.commit();
    return {{{"jobs", database.execAndGet("SELECT count(*) FROM logged").getDouble()}}, {files}};
}

class StoredJobs : public Jobs {
public:
    StoredJobs(Database& database, const Filter& filter) : database_(database), filter_(filter) {}

    void each(const JobVisitor& visit) override { each_job(database_, filter_, visit); }
    void freeze() override { database_.exec("BEGIN"); }

private:
    Database& database_;
    const Filter& filter_;
};

std::string existing(const std::string& database)
{
    if (access(database.c_str(), F_OK) != 0 && errno == ENOENT)
        throw std::runtime_error(
            fmt::format("there is no database {}; make it with mcjobs import", database));
    return database;
}

} // namespace

Result import_into(const std::string& path, const Inputs& inputs)
{
    const DeferredSignals signals;
    Result result;
    with_database(
        path, true, [&](Database& database) { result = import_all(database, inputs); },
        DeferredSignals::pending);
    return result;
}

void with_jobs(const std::string& path, const Inputs& inputs, const Filter& filter,
               const std::function<void(Jobs&)>& work)
{
    const bool from_files = !inputs.files.empty();
    with_database(from_files ? "" : existing(path), from_files, [&](Database& database) {
        if (from_files)
            import_all(database, inputs);
        StoredJobs jobs(database, filter);
        work(jobs);
    });
}

} // namespace nagi::jobs
