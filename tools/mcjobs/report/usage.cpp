#include "tools/mcjobs/report/usage.h"

#include "tools/mcjobs/report/statistics.h"
#include "tools/mcjobs/text/dates.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace nagi::jobs {
namespace {

constexpr double hour = 3600;
constexpr size_t users_in_plot = 5, users_on_page = 100;

// The mean height, in each of a few hundred slices of time, of things that come and go.
class Timeline {
public:
    static constexpr size_t slices = 240;

    Timeline(double begin, double end) : begin_(begin), width_((end - begin) / slices) {}

    void add(double from, double to, double height)
    {
        if (!(to > from && height > 0))
            return;
        from = (from - begin_) / width_;
        to = (to - begin_) / width_;
        for (auto slice = static_cast<size_t>(from); slice < slices && static_cast<double>(slice) < to;
             ++slice) {
            const auto left = static_cast<double>(slice);
            means_[slice] += height * (std::min(to, left + 1) - std::max(from, left));
        }
    }

    double time(size_t slice) const { return begin_ + width_ * static_cast<double>(slice); }
    double mean(size_t slice) const { return means_[slice]; }

    html::Series series() const
    {
        html::Series series{"", html::Mark::Steps, {}};
        for (size_t slice = 0; slice <= slices; ++slice)
            series.points.push_back({time(slice), means_[std::min(slice, slices - 1)]});
        return series;
    }

private:
    double begin_, width_;
    std::array<double, slices> means_{};
};

Record wait_record(std::string size, std::vector<double>& waits)
{
    std::sort(waits.begin(), waits.end());
    return {{"size", std::move(size)},
            {"jobs", waits.size()},
            {"mean", mean(waits), Show::Span},
            {"median", quantile(waits, 0.5), Show::Span},
            {"90th_percentile", quantile(waits, 0.9), Show::Span},
            {"max", quantile(waits, 1), Show::Span}};
}

html::Plot wait_histogram(const std::vector<double>& waits)
{
    constexpr std::array<double, 5> edges{60, 600, hour, 6 * hour, 24 * hour};
    html::Series bars{"", html::Mark::Bars, {}};
    for (size_t bar = 0; bar <= edges.size(); ++bar)
        bars.points.push_back({static_cast<double>(bar), 0});
    for (const double wait : waits)
        ++bars.points[std::upper_bound(edges.begin(), edges.end(), wait) - edges.begin()].y;
    return {"How long jobs waited",
            {"wait"},
            {"jobs"},
            {bars},
            {"< 1 min", "1–10 min", "10–60 min", "1–6 h", "6–24 h", "≥ 1 day"}};
}

struct Requests {
    std::string user;
    std::vector<html::Point> hours; // requested and real
    std::vector<double> shares;     // of the request, used
    double requested = 0, real = 0;

    Record record() const
    {
        const auto jobs = static_cast<double>(shares.size());
        const auto reached = shares.end() - std::lower_bound(shares.begin(), shares.end(), 1.0);
        return {{"user", user},
                {"jobs", jobs},
                {"mean_requested", requested / jobs, Show::Span},
                {"mean_real", real / jobs, Show::Span},
                {"median_share_used", quantile(shares, 0.5), Show::Share},
                {"reached_limit", static_cast<double>(reached) / jobs, Show::Share}};
    }
};

// The first few users have their own colours.
void plot_requests(html::Page& page, const std::vector<Requests>& users)
{
    html::Plot scatter{"Real against requested run time",
                       {"requested, hours", html::Scale::Log},
                       {"real, hours", html::Scale::Log},
                       {}};
    html::Plot used{"Share of the request that was used", {"% of the request"}, {"% of jobs"}, {}};
    for (size_t first = 0; first < std::min(users.size(), users_in_plot + 1); ++first) {
        const size_t count = first < users_in_plot ? 1 : users.size() - first;
        const std::string& own = users[first].user;
        const std::string name = count > 1               ? "others"
                                 : own.empty()           ? "no user"
                                 : is_digit(own.front()) ? "user " + own
                                                         : own;
        html::Series& dots = scatter.series.emplace_back(html::Series{name, html::Mark::Scatter, {}});
        std::vector<double> percents;
        for (const Requests& user : std::span(users).subspan(first, count)) {
            dots.points.insert(dots.points.end(), user.hours.begin(), user.hours.end());
            for (const double share : user.shares)
                percents.push_back(100 * std::min(share, 1.0));
        }
        std::sort(percents.begin(), percents.end());
        used.series.push_back(distribution(name, percents));
    }
    page.plot(scatter);
    page.plot(used);
}

} // namespace

void Usage::add(const Job& job)
{
    with_procs_ += known(job.procs);
    with_nodes_ += known(job.nodes);
    const double end = job.end == job.start ? job.start + known_or(job.elapsed, 0) : job.end;
    entries_.push_back({job.submit, job.start, end, job.wait, job.elapsed, job.walltime, job.procs, job.nodes,
                        users_.number(job.user)});
}

void Usage::write(Document& document) const
{
    double begin = unknown, end = unknown, used = 0;
    for (const Entry& entry : entries_) {
        for (const double time : {entry.submit, entry.start, entry.end}) {
            begin = std::fmin(begin, time);
            end = std::fmax(end, time);
        }
        used += known_or(size(entry) * entry.elapsed, 0);
    }
    document.result.summary = {{"from", begin},
                               {"to", end},
                               {"size_unit", size_unit()},
                               {"jobs", entries_.size()},
                               {"users", users_.names().size()},
                               {"hours_used", used / hour}};
    const auto day = [](double time) { return format_time(time).substr(0, 10); };
    const Record overview{{"from", known(begin) ? day(begin) : ""},
                          {"to", known(end) ? day(end) : ""},
                          {"jobs", entries_.size()},
                          {"users", users_.names().size()},
                          {in_procs() ? "processor-hours" : "node-hours", used / hour}};
    document.show({&overview, 1});
    if (const size_t unsized = entries_.size() - std::max(with_procs_, with_nodes_); unsized > 0)
        document.page.paragraph(
            fmt::format("Use leaves out the jobs with no count of {}: {}.", size_unit(), unsized));
    write_timeline(document, begin, end);
    write_waits(document);
    write_requests(document);
}

void Usage::write_timeline(Document& document, double begin, double end) const
{
    document.page.heading("Use over time");
    std::vector<Record> records;
    if (end > begin) {
        Timeline running(begin, end), waiting(begin, end);
        for (const Entry& entry : entries_) {
            // A suspended job holds nothing, but a log does not say when that was.
            running.add(entry.start, entry.end, size(entry) * entry.elapsed / (entry.end - entry.start));
            waiting.add(entry.submit, known_or(entry.start, entry.end), 1);
        }
        const auto undated = [](const Entry& entry) { return entry.elapsed > 0 && !known(entry.start); };
        if (const auto count = std::count_if(entries_.begin(), entries_.end(), undated); count > 0)
            document.page.paragraph(fmt::format("The plots leave out the jobs with no start: {}.", count));
        const html::Axis time{"UTC", html::Scale::Time};
        document.page.plot({"In use", time, {size_unit()}, {running.series()}});
        document.page.plot({"Waiting", time, {"jobs"}, {waiting.series()}});
        for (size_t slice = 0; slice < Timeline::slices; ++slice)
            records.push_back({{"time", running.time(slice)},
                               {"in_use", running.mean(slice)},
                               {"waiting", waiting.mean(slice)}});
    } else {
        document.page.paragraph("No job has a start and an end.");
    }
    document.keep("use", records);
}

void Usage::write_waits(Document& document) const
{
    document.page.heading("Waits");
    std::vector<double> all;
    std::map<int, std::vector<double>> by_size; // by powers of 4
    for (const Entry& entry : entries_) {
        if (!known(entry.wait))
            continue;
        all.push_back(entry.wait);
        if (size(entry) >= 1)
            by_size[static_cast<int>(std::ceil(std::log2(size(entry)) / 2))].push_back(entry.wait);
    }
    if (all.empty()) {
        document.keep("waits", {});
        return document.page.paragraph("No job has a submission time and a start.");
    }

    std::vector<Record> records{wait_record("all", all)};
    html::Plot means{"Mean wait by size", {size_unit()}, {"hours"}, {{"", html::Mark::Bars, {}}}};
    for (auto& [power, waits] : by_size) {
        const double most = std::pow(4, power);
        const std::string name = power == 0 ? "1" : fmt::format("{:.0f}–{:.0f}", most / 4 + 1, most);
        records.push_back(wait_record(name, waits));
        means.series.front().points.push_back(
            {static_cast<double>(means.categories.size()), mean(waits) / hour});
        means.categories.push_back(by_size.size() <= 6 ? name : fmt::format("≤{:.0f}", most));
    }
    document.page.plot(wait_histogram(all));
    document.page.plot(means);
    document.table("waits", records);
}

void Usage::write_requests(Document& document) const
{
    document.page.heading("Requested and real run time");
    std::vector<Requests> users;
    for (const std::string& name : users_.names())
        users.push_back({name, {}, {}});
    users.emplace_back(); // for jobs with no user
    for (const Entry& entry : entries_) {
        if (!(entry.elapsed > 0 && entry.walltime > 0))
            continue;
        Requests& user = users[std::min<size_t>(entry.user, users.size() - 1)];
        user.hours.push_back({entry.walltime / hour, entry.elapsed / hour});
        user.shares.push_back(entry.elapsed / entry.walltime);
        user.requested += entry.walltime;
        user.real += entry.elapsed;
    }
    std::erase_if(users, [](const Requests& user) { return user.shares.empty(); });
    std::stable_sort(users.begin(), users.end(),
                     [](auto& a, auto& b) { return a.shares.size() > b.shares.size(); });

    std::vector<Record> records;
    for (Requests& user : users) {
        std::sort(user.shares.begin(), user.shares.end());
        records.push_back(user.record());
    }
    document.keep("requests", records);
    if (users.empty())
        return document.page.paragraph("No job has a run time and a limit.");
    plot_requests(document.page, users);
    document.show(std::span(records).first(std::min(records.size(), users_on_page)));
    if (records.size() > users_on_page)
        document.page.paragraph(
            fmt::format("These are the {} users with the most jobs, of {}.", users_on_page, records.size()));
}

} // namespace nagi::jobs
