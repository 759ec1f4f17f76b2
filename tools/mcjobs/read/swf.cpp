// The Standard Workload Format of the Parallel Workloads Archive: 18 numbers a line, -1 for unknown.
#include "tools/mcjobs/read/readers.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace nagi::jobs {
namespace {

enum Field {
    Number,
    Submit,
    Wait,
    Run,
    Procs,
    MeanCpu,
    MeanMemory,
    AskedProcs,
    AskedTime,
    AskedMemory,
    Status,
    User,
    Group,
    Program,
    Queue,
    Partition,
    Predecessor,
    ThinkTime,
    FieldCount
};

// Archives add columns of their own after the 18, with any text in them.
template <class Fields> bool starts_with_numbers(const Fields& fields)
{
    const auto numeric = [](std::string_view field) {
        return field.find_first_not_of("0123456789.,-+eE") == std::string_view::npos && !field.ends_with(',');
    };
    return fields.size() >= FieldCount && std::all_of(fields.begin(), fields.begin() + FieldCount, numeric);
}

// A spreadsheet may have put commas or semicolons for the spaces.
Row fields_of(const std::string& line)
{
    const auto words = split(trim(line, ",;"), " \t\"");
    if (starts_with_numbers(words))
        return {words.begin(), words.begin() + FieldCount};
    for (const char separator : {';', ','}) {
        if (std::count(line.begin(), line.end(), separator) < FieldCount - 1)
            continue;
        Row cells = cells_of(line, separator);
        std::erase(cells, "");
        if (cells.size() > 1)
            return cells;
    }
    return {words.begin(), words.end()};
}

std::string_view content(std::string_view line) { return trim(line, " \t\""); }

// The key and the value of a comment such as "; MaxProcs: 240".
std::pair<std::string, std::string> header_item(std::string_view line)
{
    const size_t colon = line.find(':');
    if (!content(line).starts_with(';') || colon == std::string_view::npos)
        return {};
    std::string value;
    for (const std::string_view word : split(line.substr(colon + 1), " \t,;\""))
        (value += value.empty() ? "" : " ") += word;
    return {fold(line.substr(0, colon)), plain(value)};
}

std::string label(double number) { return known(number) ? fmt::format("{:.0f}", number) : ""; }

class SwfReader {
public:
    SwfReader(Numbers& numbers, Sink& sink) : numbers_(numbers), sink_(sink) {}

    void read(const std::string& line)
    {
        if (content(line).starts_with(';')) {
            const auto [key, value] = header_item(line);
            if (key == "computer")
                computer_ = value;
            else if (key == "unixstarttime" && !value.empty())
                origin_ = in_field("UnixStartTime", [&, &text = value] { return known_or(field(text), 0); });
            return;
        }
        if (in_title_ && !is_digit(content(line).front()))
            return;
        in_title_ = false;

        const auto texts = fields_of(line);
        if (texts.size() < FieldCount)
            throw std::invalid_argument(fmt::format("it has {} fields, and SWF has 18", texts.size()));
        std::array<double, FieldCount> fields{};
        for (size_t i = 0; i < fields.size(); ++i) {
            try {
                fields[i] = field(texts[i]);
            } catch (const std::invalid_argument& cause) {
                throw std::invalid_argument(fmt::format("field {}: {}", i + 1, cause.what()));
            }
        }
        // 2 to 4 are the parts of a job that was suspended. Another line sums them.
        if (fields[Status] >= 2 && fields[Status] <= 4)
            return sink_.skipped();
        Job job = to_job(fields);
        complete(job);
        sink_.job(job);
    }

private:
    double field(std::string_view text)
    {
        const double value = numbers_.number(text);
        if (value > 1e12)
            throw std::invalid_argument(quote(text) + " is too large");
        return value < 0 ? unknown : value;
    }

    Job to_job(const std::array<double, FieldCount>& fields) const
    {
        Job job;
        job.job_id = label(fields[Number]);
        job.cluster = computer_;
        job.user = label(fields[User]);
        job.account = label(fields[Group]);
        job.queue = label(fields[Queue]);
        job.name = label(fields[Program]);
        const double status = fields[Status];
        job.state = status == 1 ? "COMPLETED" : status == 0 ? "FAILED" : status == 5 ? "CANCELLED" : "";
        job.submit = origin_ + fields[Submit];
        job.wait = fields[Wait];
        job.elapsed = fields[Run];
        job.walltime = fields[AskedTime];
        job.procs = fields[Procs] > 0 ? fields[Procs] : fields[AskedProcs];
        job.cpu_seconds = fields[MeanCpu] * job.procs;
        job.memory_bytes = fields[MeanMemory] * 1024 * job.procs;
        return job;
    }

    Numbers& numbers_;
    Sink& sink_;
    std::string computer_;
    double origin_ = 0;
    bool in_title_ = true;
};

} // namespace

Format as_swf(const Head& head)
{
    const auto tells = [](const std::string& line) {
        const std::string key = header_item(line).first;
        return key == "computer" || key == "maxprocs" || key == "unixstarttime" ||
               starts_with_numbers(fields_of(line));
    };
    if (std::none_of(head.begin(), head.end(), tells))
        return {};
    return {"swf", [](Lines& lines, Notation& notation, Sink& sink) {
                SwfReader reader(notation.numbers, sink);
                each_line(lines, sink, [&](const std::string& line) { reader.read(line); });
            }};
}

} // namespace nagi::jobs
