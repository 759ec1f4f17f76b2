#include "common/duration.h"
#include "tools/mcnoise/cpus.h"
#include "tools/mcnoise/projection.h"
#include "tools/mcnoise/report.h"

#include <fmt/core.h>

namespace nagi::noise {
namespace {

std::string number(double value)
{
    return fmt::format(fmt::runtime(value >= 100 ? "{:.0f}" : "{:.3g}"), value);
}

// A result may come from anywhere, and must not steer the terminal.
std::string printable(std::string text)
{
    std::ranges::replace_if(
        text, [](unsigned char letter) { return std::iscntrl(letter); }, '?');
    return text;
}

std::string describe(const Run& run)
{
    Cpus cpus;
    for (const Core& core : run.cores)
        cpus.insert(core.cpu);
    const std::string method =
        run.method == Method::Detour
            ? "detours"
            : fmt::format("fixed {} of {}", run.method == Method::FixedWork ? "work" : "time",
                          format_ns(run.quantum));
    return fmt::format("{} for {} on CPU {} of {} ({}), with a threshold of {}{}{}.", method,
                       format_ns(run.duration), format_cpus(cpus), run.host, run.release,
                       format_ns(run.threshold), run.conditions.empty() ? "" : "; ", run.conditions);
}

std::string sum_up_causes(const Run& run)
{
    double events = 0;
    for (const Core& core : run.cores) {
        if (!core.causes.interrupts)
            return "The kernel does not show its interrupts.";
        events += static_cast<double>(*core.causes.interrupts + core.causes.faults + core.causes.switches);
    }
    if (events == 0)
        return "The kernel counted no interrupt, fault or switch.";
    return fmt::format("The kernel counted {} interrupts, faults and switches per core and second.",
                       number(events / time_observed(run) * second));
}

// A table with the rows that `rows_of` gives for each core, behind its kernel and number.
template <class RowsOf> Table by_core(const Runs& runs, Row header, size_t text_columns, RowsOf rows_of)
{
    const Row labels = labels_of(runs);
    header.insert(header.begin(), {"kernel", "CPU"});
    Table table{std::move(header), {}, text_columns};
    for (size_t run = 0; run < runs.size(); ++run) {
        for (const Core& core : runs[run].cores) {
            for (Row& row : rows_of(core)) {
                row.insert(row.begin(), {labels[run], std::to_string(core.cpu)});
                table.rows.push_back(std::move(row));
            }
        }
    }
    return table;
}

std::string list_causes(const Causes& causes, std::string_view space)
{
    std::multimap<uint64_t, std::string, std::greater<>> by_count;
    for (const auto& [name, count] : causes.named)
        by_count.emplace(count, name);
    std::string list;
    for (const auto& [count, name] : by_count) {
        list += list.empty() ? "" : ", ";
        for (const char& letter : fmt::format("{} {}", count, name))
            list += letter == ' ' ? space : std::string_view(&letter, 1);
    }
    return list.empty() ? "nothing" : list;
}

} // namespace

std::string format_ns(double ns) { return format_duration(ns / second); }
std::string format_percent(double share) { return number(share * 100) + '%'; }

Row labels_of(const Runs& runs)
{
    Row labels;
    for (const Run& run : runs) {
        labels.emplace_back(run.kernel == Kernel::Lwk ? "LWK" : "Linux");
        if (std::ranges::count(runs, run.kernel, &Run::kernel) > 1)
            labels.back() += fmt::format(" #{}", labels.size());
    }
    return labels;
}

Row notes_on(const Runs& runs)
{
    Row notes = labels_of(runs);
    for (size_t run = 0; run < runs.size(); ++run) {
        notes[run] += ": " + describe(runs[run]) + ' ' + sum_up_causes(runs[run]);
        if (runs[run].method == Method::Detour)
            notes[run] += " The percentiles are of the detours alone.";
        if (const double least = std::ranges::min(runs[run].cores, {}, &Core::elapsed).elapsed;
            least < runs[run].duration * 0.99)
            notes[run] +=
                fmt::format(" A core's buffer was full after {}, and it stopped there.", format_ns(least));
    }
    if (const Machine machine = std::ranges::max(runs, {}, &Run::machine).machine;
        machine != Machine::Physical)
        notes.push_back(
            fmt::format("This machine is {}, so the times include the host's noise, which can dwarf "
                        "the kernel's and grows with the number of busy cores. Judge by the counts.",
                        machine == Machine::Emulated ? "emulated" : "virtual"));
    return notes;
}

Table figures_of(const Runs& runs)
{
    const Row header{"min",        "p50",       "p90",        "p99",    "p99.9",   "max noise",
                     "noise rate", "detours/s", "interrupts", "faults", "switches"};
    return by_core(runs, header, 1, [](const Core& core) {
        const Causes& causes = core.causes;
        return std::vector<Row>{{format_ns(core.shortest), format_ns(core.p50), format_ns(core.p90),
                                 format_ns(core.p99), format_ns(core.p999), format_ns(core.max_noise),
                                 format_percent(core.noise_rate), number(core.detours_per_second),
                                 causes.interrupts ? std::to_string(*causes.interrupts) : "?",
                                 std::to_string(causes.faults), std::to_string(causes.switches)}};
    });
}

Table causes_of(const Runs& runs, std::string_view space)
{
    return by_core(runs, {"the kernel counted"}, 3,
                   [space](const Core& core) { return std::vector<Row>{{list_causes(core.causes, space)}}; });
}

Table sources_of(const Runs& runs)
{
    return by_core(runs, {"periodic detour", "every", "hertz", "repeats"}, 1, [](const Core& core) {
        std::vector<Row> rows;
        rows.reserve(core.sources.size());
        for (const Source& source : core.sources)
            rows.push_back({format_ns(source.length), format_ns(source.period),
                            number(second / source.period), std::to_string(source.count)});
        return rows;
    });
}

std::string to_text(const Table& table)
{
    std::vector<Row> rows = table.rows;
    rows.insert(rows.begin(), table.header);
    std::vector<size_t> widths(table.header.size());
    for (const Row& row : rows)
        for (size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());

    std::string text;
    for (const Row& row : rows) {
        for (size_t column = 0; column < row.size(); ++column)
            text += fmt::format(fmt::runtime(column < table.text_columns ? "{:<{}}  " : "{:>{}}  "),
                                printable(row[column]), widths[column]);
        text.erase(text.find_last_not_of(' ') + 1) += '\n';
    }
    return text;
}

std::string to_text(const Runs& runs)
{
    std::string text;
    for (const std::string& note : notes_on(runs))
        text += printable(note) + '\n';
    for (const Table& table : {figures_of(runs), causes_of(runs), sources_of(runs)})
        if (!table.rows.empty())
            text += '\n' + to_text(table);
    return text;
}

} // namespace nagi::noise
