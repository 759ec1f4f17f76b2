// Tables of jobs: the output of sacct, and CSV.
#include "tools/mcjobs/read/columns.h"
#include "tools/mcjobs/read/sacct_rows.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace nagi::jobs {
namespace {

constexpr auto npos = std::string_view::npos;

struct Table {
    Columns columns;
    char separator;
    size_t lines_before; // the title and the header
    bool has_header;
    bool quoted; // by a spreadsheet

    bool from_sacct() const { return separator == '|'; }
};

bool is_swf_comment(std::string_view line) { return trim(line, "\"").starts_with("; "); }

bool is_step_name(std::string_view name)
{
    return all_digits(name.substr(0, name.find('+'))) || name == "batch" || name == "extern" ||
           name == "interactive";
}

class TableReader {
public:
    TableReader(const Table& table, Notation& notation, Sink& sink)
        : table_(table), columns_(table.columns), notation_(notation), sink_(sink)
    {
    }

    template <class Source> void read_all(Source&& rows)
    {
        each_row(rows, sink_, [&](Row& row) { read(row, rows.line()); });
        hand_over();
        if (steps_ > 0 && previous_id_.empty())
            throw std::invalid_argument(
                "all its ids are those of job steps, such as 12.0, and none is a job's");
    }

private:
    void read(Row& row, size_t line)
    {
        fit(row);
        if (std::equal(row.begin(), row.begin() + static_cast<ptrdiff_t>(width_), columns_.names().begin()))
            return; // logs of several days, put together
        Job job;
        columns_.read_texts(row, job);
        if (is_total(job, row) ||
            (!starts_with_digit(id_of(job)) && columns_.read_units(row, notation_.dates)))
            return;
        if (is_step(job))
            return read_step(id_of(job), row);
        hand_over();
        job.job_id = restore_id(std::move(job.job_id));
        job.raw_id = restore_id(std::move(job.raw_id));
        previous_id_ = id_of(job);
        columns_.read_numbers(row, table_.from_sacct(), notation_, job);
        complete(job);
        require_times_of_reruns(job);
        held_ = std::move(job);
        held_line_ = line;
    }

    // sacct measures memory only for the steps, which follow their job.
    void read_step(const std::string& id, const Row& row)
    {
        ++steps_;
        if (held_ && id.substr(0, id.find('.')) == previous_id_)
            if (const double memory = columns_.read_memory(row, notation_.numbers); memory > 0)
                held_->memory_bytes = std::fmax(held_->memory_bytes, memory);
        sink_.skipped();
    }

    void hand_over()
    {
        try {
            if (held_)
                sink_.job(*held_);
        } catch (const std::invalid_argument& cause) {
            sink_.bad_line(held_line_, cause.what());
        }
        held_.reset();
    }

    // Without times, each run of a requeued job would replace the one before.
    void require_times_of_reruns(const Job& job)
    {
        if (known(job.arrival()) || known(job.end) || !known(job.elapsed))
            return;
        if (cut_off_.contains(job.job_id))
            throw std::invalid_argument(
                "the job ran more than once, and only a Start column can tell its runs apart");
        if (job.may_run_again())
            cut_off_.insert(job.job_id);
    }

    static const std::string& id_of(const Job& job) { return job.job_id.empty() ? job.raw_id : job.job_id; }

    static bool is_total(const Job& job, const Row& row)
    {
        const std::string& label = id_of(job).empty() ? row.front() : id_of(job);
        if (label.empty() || is_digit(label.front()))
            return false;
        const std::string key = fold(label);
        return key == "total" || key == "totals" || key == "sum" || key == "grandtotal";
    }

    // A step follows its job and has no user. A spreadsheet turns the id of step 12.0 into 12.
    bool is_step(const Job& job) const
    {
        const std::string_view id = id_of(job);
        const size_t dot = id.find('.');
        const bool userless = job.user.empty() && columns_.place_of(&Job::user);
        if (dot == npos)
            return userless && !id.empty() && id == previous_id_;
        if (id.find_first_not_of("0123456789_+") != dot)
            return false;
        if (!table_.from_sacct() && restore_id(std::string(id)) != id)
            return userless || id.substr(0, dot) == previous_id_;
        return is_step_name(id.substr(dot + 1)) || (userless && id.substr(0, dot) == previous_id_);
    }

    void fit(Row& row) const
    {
        const size_t given = row.size();
        while (row.size() > width_ && row.back().empty())
            row.pop_back();
        if (row.size() < width_ || row.size() > columns_.names().size())
            throw std::invalid_argument(
                fmt::format("it has {} fields, and there are {} columns", given, width_));
    }

    const Table& table_;
    Columns columns_; // a row of units changes them
    Notation& notation_;
    Sink& sink_;
    size_t width_ = columns_.shapes().size();
    std::string previous_id_;
    size_t steps_ = 0;
    std::optional<Job> held_; // until its steps have passed
    size_t held_line_ = 0;
    std::set<std::string> cut_off_;
};

Format table_format(const Table& table)
{
    const auto read = [table](Lines& lines, Notation& notation, Sink& sink) {
        // sacct has dozens of columns that nobody expects to see again.
        if (!table.from_sacct())
            for (const std::string& name : table.columns.ignored())
                sink.ignored_column(name);
        lines.skip(table.lines_before);
        TableReader reader(table, notation, sink);
        const std::vector<Shape> shapes = table.columns.shapes();
        if (table.from_sacct() && !table.quoted &&
            std::count(shapes.begin(), shapes.end(), Shape::FreeText) > 0)
            return reader.read_all(SacctRows(lines, table.columns, table.has_header, sink));
        // A job's name may start as a comment does.
        reader.read_all(Rows(lines, table.separator, shapes.front() != Shape::FreeText));
    };
    return {table.from_sacct() ? "sacct" : "csv", read};
}

} // namespace

Format as_table_with_header(const Head& head)
{
    for (size_t at = 0; at < std::min(head.size(), most_title_lines); ++at) {
        if (is_swf_comment(head[at]))
            continue;
        const std::string line(head[at].starts_with('#') ? trim(head[at], "# ") : head[at]);
        for (const char separator : separators)
            if (Columns columns(cells_of(line, separator)); columns.usable())
                return table_format({std::move(columns), separator, at + 1, true, line.starts_with('"')});
    }
    return {};
}

Format as_table_with_columns(const Head& head, std::string_view list)
{
    Row names;
    for (const std::string_view name : split(list, ",|;"))
        names.emplace_back(trim(name.substr(0, name.find('%')))); // sacct's --format has widths: JobName%30
    if (names.empty() || head.empty() || is_swf_comment(head.front()))
        return {};
    const Columns columns(names);
    if (!columns.usable())
        throw std::invalid_argument("--columns must name jobid and at least one more known column");

    for (size_t at = 0; at < std::min(head.size(), most_title_lines); ++at) {
        for (const char separator : separators) {
            Row row = cells_of(head[at], separator);
            drop_empty_tail(row);
            if (row.size() > std::max<size_t>(names.size() / 2, 1) || (separator == '|' && row.size() > 2))
                if (std::any_of(row.begin(), row.end(), starts_with_digit))
                    return table_format({columns, separator, at, false, head[at].starts_with('"')});
        }
    }
    return {};
}

} // namespace nagi::jobs
