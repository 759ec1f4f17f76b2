#include "tools/mcnoise/commands.h"

#include "tools/mcnoise/projection.h"
#include "tools/mcnoise/report.h"

#include <filesystem>

#include <fmt/core.h>

namespace nagi::noise {
namespace {

void print(std::string_view text)
{
    Output out("-");
    out.write(text);
    out.commit();
}

// Gets the runs from `source`, once it is known that they can be written.
void deliver(const Outputs& outputs, const std::function<Runs(Output* csv)>& source)
{
    const int on_stdout = outputs.json + (outputs.csv == "-") + (outputs.html == "-");
    if (on_stdout > 1)
        throw std::runtime_error("only one of --json, --csv and --html can go to standard output");
    if (!outputs.csv.empty() && outputs.csv == outputs.html)
        throw std::runtime_error("--csv and --html name the same file");
    std::optional<Output> csv, html;
    if (!outputs.csv.empty())
        csv.emplace(outputs.csv, csv_header);
    if (!outputs.html.empty())
        html.emplace(outputs.html);

    const Runs runs = source(csv ? &*csv : nullptr);
    if (csv)
        csv->commit();
    if (html) {
        html->write(to_page(runs));
        html->commit();
    }
    if (outputs.json)
        print(to_json(runs));
    else if (on_stdout == 0)
        print(to_text(runs) + (html ? "\nThe page is " + outputs.html + "\n" : ""));
}

Runs load(const std::vector<std::string>& paths)
{
    Runs runs;
    for (const std::string& path : paths) {
        const std::string name = path == "-" ? "standard input" : "'" + path + "'";
        const File file(std::fopen(path == "-" ? "/dev/stdin" : path.c_str(), "re"), std::fclose);
        if (!file)
            throw std::system_error(errno, std::generic_category(), "cannot open " + name);
        std::ranges::move(parse_result(read_rest(file.get(), name), name), std::back_inserter(runs));
    }
    return runs;
}

// One column of a projection.
struct Subject {
    std::string label;
    Noise noise;
    std::optional<double> observed; // for how long, if it was measured
};

std::vector<Subject> subjects_of(const Projection& projection)
{
    if (projection.files.empty() ? projection.length == 0 || projection.period == 0
                                 : projection.length > 0 || projection.period > 0)
        throw std::runtime_error("give either a file from 'mcnoise fwq --json', or --length and --every");
    if (projection.files.empty()) {
        if (projection.length >= projection.period)
            throw std::runtime_error("--length must be shorter than --every");
        return {{"slowdown", {{projection.length, 1 / projection.period}}, {}}};
    }
    const Runs runs = load(projection.files);
    const Row labels = labels_of(runs);
    std::vector<Subject> subjects;
    subjects.reserve(runs.size());
    for (size_t run = 0; run < runs.size(); ++run)
        subjects.push_back({labels[run], noise_of(runs[run]), time_observed(runs[run])});
    return subjects;
}

std::string projection_json(const std::vector<Subject>& subjects, const Projection& projection)
{
    std::string items;
    for (const Subject& subject : subjects)
        for (const double threads : projection.threads)
            items += fmt::format(R"({}{{"run":{},"threads":{:.0f},"slowdown":{}}})", items.empty() ? "" : ",",
                                 &subject - subjects.data(), threads,
                                 slowdown(subject.noise, threads, projection.step));
    return fmt::format(R"({{"nagi_projection":1,"step_ns":{},"projections":[{}]}})"
                       "\n",
                       projection.step, items);
}

std::string projection_text(const std::vector<Subject>& subjects, const Projection& projection)
{
    Table table{{"threads"}, {}, 0};
    for (const double threads : projection.threads)
        table.rows.push_back({fmt::format("{:.0f}", threads)});
    std::string notes;
    for (const Subject& subject : subjects) {
        table.header.push_back(subject.label);
        for (size_t row = 0; row < table.rows.size(); ++row)
            table.rows[row].push_back(
                format_percent(slowdown(subject.noise, projection.threads[row], projection.step)));
        if (subject.observed)
            notes += fmt::format("{} was watched for {} over all cores. Rarer noise would add to this.\n",
                                 subject.label, format_ns(*subject.observed));
    }
    return fmt::format("With {} between barriers:\n{}{}", format_ns(projection.step), to_text(table), notes);
}

} // namespace

void run_measurement(const Request& request, const Outputs& outputs)
{
    deliver(outputs, [&](Output* csv) { return Runs{measure(request, csv)}; });
}

void run_comparison(const Comparison& comparison, const Request& request, const Outputs& outputs)
{
    deliver(outputs, [&](Output* csv) { return compare(comparison, request, csv); });
}

void run_report(const std::vector<std::string>& files, const Outputs& outputs)
{
    for (const std::string& file : files)
        if (std::error_code missing; std::filesystem::equivalent(file, outputs.html, missing))
            throw std::runtime_error("the page would overwrite '" + file + "'");
    deliver(outputs, [&](Output*) { return load(files); });
}

void run_projection(const Projection& projection)
{
    print((projection.json ? projection_json : projection_text)(subjects_of(projection), projection));
}

} // namespace nagi::noise
