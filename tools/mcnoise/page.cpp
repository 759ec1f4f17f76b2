#include "common/html.h"
#include "tools/mcnoise/projection.h"
#include "tools/mcnoise/report.h"

#include <algorithm>
#include <cmath>

namespace nagi::noise {
namespace {

using html::Mark;
using html::Scale;
using Points = std::vector<html::Point>;

constexpr double microsecond = 1e3;
constexpr double projected_step = 1e6;

Points timeline(const Run& run)
{
    Points points;
    for (const Core& core : run.cores)
        for (const auto& [start, length] : core.timeline)
            points.push_back({start / second, length / microsecond});
    return points;
}

Points tail(const Run& run)
{
    Points points;
    double as_long = 0;
    for (const auto& [length, rate] : noise_of(run)) {
        as_long += rate * second;
        points.push_back({length / microsecond, as_long});
    }
    return points;
}

Points spectrum(const Run& run)
{
    // Cores differ a little in their frequencies, so near ones are merged.
    constexpr double points_per_decade = 60, faintest = 1e-9;
    std::map<long, html::Point> strongest;
    for (const Core& core : run.cores) {
        for (const auto& [hertz, amplitude] : core.spectrum) {
            if (hertz <= 0)
                continue;
            html::Point& point = strongest[std::lround(std::log10(hertz) * points_per_decade)];
            if (amplitude * 100 >= point.y)
                point = {hertz, std::max(amplitude, faintest) * 100};
        }
    }
    Points points;
    for (const auto& [index, point] : strongest)
        points.push_back(point);
    return points;
}

Points projection(const Run& run)
{
    const Noise noise = noise_of(run);
    Points points;
    for (int eighths = 0; eighths <= 6 * 8; ++eighths) {
        const double threads = std::round(std::pow(10, eighths / 8.0));
        points.push_back({threads, slowdown(noise, threads, projected_step) * 100});
    }
    return points;
}

html::Plot filled(html::Plot plot, const Runs& runs, Mark mark, Points (*points_of)(const Run&))
{
    const Row labels = labels_of(runs);
    for (size_t run = 0; run < runs.size(); ++run) {
        const bool silent = std::ranges::max(runs[run].cores, {}, &Core::detours).detours == 0;
        plot.series.push_back({labels[run] + (silent ? " (no detours)" : ""), mark, points_of(runs[run])});
    }
    return plot;
}

void add_table(html::Page& page, const Table& table)
{
    page.table(table.header, table.rows, table.text_columns);
}

} // namespace

std::string to_page(const Runs& runs)
{
    html::Page page("Noise on " + runs.front().host);
    for (const std::string& note : notes_on(runs))
        page.paragraph(note);

    const html::Axis length{"length of detour (µs)", Scale::Log};
    page.plot(
        filled({"Timeline: the longest detours", {"time (s)"}, length, {}}, runs, Mark::Scatter, timeline));
    page.plot(filled({"Tail distribution", length, {"as long or longer, per core-second", Scale::Log}, {}},
                     runs, Mark::Steps, tail));
    page.plot(filled({"Spectrum", {"frequency (Hz)", Scale::Log}, {"amplitude (% of time)", Scale::Log}, {}},
                     runs, Mark::Line, spectrum));
    page.plot(filled({"Projected slowdown, with a barrier every " + format_ns(projected_step),
                      {"threads", Scale::Log},
                      {"slowdown (%)", Scale::Log},
                      {}},
                     runs, Mark::Line, projection));

    page.heading("Each core");
    page.paragraph(
        "Maximum noise is the longest sample less the shortest. The noise rate is the time lost over the "
        "time spent working. A detour is a loss above the threshold.");
    add_table(page, figures_of(runs));
    page.heading("Causes");
    add_table(page, causes_of(runs, /*space=*/"\u00a0"));
    page.heading("Periodic sources");
    if (const Table sources = sources_of(runs); sources.rows.empty())
        page.paragraph("None was found.");
    else
        add_table(page, sources);
    return page.str();
}

} // namespace nagi::noise
