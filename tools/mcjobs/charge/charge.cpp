#include "tools/mcjobs/charge/charge.h"

#include "tools/mcjobs/text/dates.h"
#include "tools/mcjobs/text/text.h"

#include <boost/icl/interval_set.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

namespace nagi::jobs {
namespace {

// To a billionth of an hour, so that a bill says 3.1 and not 3.0999999999999996.
double rounded(double hours) { return std::round(hours * 1e9) / 1e9; }

double given_factor(const Tariff::Factors& factors, std::string_view what, const std::string& name)
{
    if (name.empty() || factors.contains(lower(name)))
        return factor_of(factors, name);
    if (name.find_first_not_of("0123456789.,") == std::string::npos)
        return parse_quantity(Kind::Plain, name);
    if (!factors.contains("default"))
        warn(fmt::format("the tariff has no {} {}, so its factor is 1", what, quote(name)));
    return factor_of(factors, name);
}

struct Bill {
    size_t jobs = 0;
    double node_hours = 0, core_hours = unknown, gpu_hours = unknown, charge = 0;
    double with_exact_limits = 0; // the charge if each limit had been the run time
};

void add_known(double& sum, double value) { sum = known(value) ? known_or(sum, 0) + value : sum; }

// What falls into the period: a share of the run, and perhaps its end.
struct Part {
    double elapsed; // of the whole run, so far
    double share;
    bool has_end;
};

// A log may call an array's element 7_1 or 7[1] and not say that its processes knew it as 8. Their
// records then make a second job, which must not be billed too.
class ArrayElements {
public:
    void note(const Job& job)
    {
        if (job.source.empty() && job.job_id == job.raw_id &&
            job.job_id.find_first_of("_[+") != std::string::npos && known(job.start))
            spans_[job.user] +=
                Span::closed(job.start, known_or(job.end, job.start + known_or(job.elapsed_so_far, 0)));
    }

    bool ran_during(const Job& job) const
    {
        const auto found = spans_.find(job.user);
        return found != spans_.end() &&
               boost::icl::intersects(found->second, Span::closed(job.start, job.end));
    }

private:
    using Span = boost::icl::continuous_interval<double>;
    std::map<std::string, boost::icl::interval_set<double>> spans_; // by user
};

class Ledger {
public:
    Ledger(const Tariff& tariff, const BillSettings& settings)
        : tariff_(tariff), settings_(settings),
          groups_(settings.groups.empty() ? parse_groups("user") : settings.groups)
    {
    }

    void add(const Job& job)
    {
        last_end_ = std::fmax(last_end_, job.end);
        longest_run_ = std::fmax(longest_run_, job.end - job.start);
        logs_running_jobs_ |= known(job.elapsed_so_far);
        const std::optional<Part> part = part_of(job);
        if (!part)
            return;
        const double nodes = known_or(job.nodes, std::ceil(job.procs / known_or(settings_.node_procs, 1)));
        if (!known(nodes * part->elapsed)) {
            ++unbilled_;
            incomplete_ += !job.unfinished();
            return;
        }
        const double cores = known_or(job.procs, job.nodes * settings_.node_procs);
        const double gpus = known_or(job.gpus, tariff_.default_gpus);
        const double rate = part->elapsed > 0 ? rate_of(job, nodes, cores, gpus) : 0;
        without_walltime_ += !known(job.walltime);
        without_nodes_ += !known(job.nodes);

        // The unused limit is paid at the end. So a period's bill is final while the job still runs.
        // Slurm logs a job anew when its size changes, and only the last part has an end.
        const bool ends = part->has_end && job.state != "RESIZING";
        const double unused = tariff_.unused_hours(part->elapsed, job.walltime);
        const double used = tariff_.hours(part->elapsed, job.walltime) - unused;
        const double hours = part->share * part->elapsed / 3600;
        Bill& bill = bills_[names_of(job)];
        ++bill.jobs;
        bill.node_hours += nodes * hours;
        add_known(bill.core_hours, cores * hours);
        add_known(bill.gpu_hours, gpus * hours);
        bill.charge += rate * (part->share * used + (ends ? unused : 0));
        bill.with_exact_limits += rate * part->share * tariff_.hours(part->elapsed, part->elapsed);
    }

    Bills close() const
    {
        std::vector<std::pair<Names, Bill>> sorted(bills_.begin(), bills_.end());
        std::stable_sort(sorted.begin(), sorted.end(),
                         [](auto& a, auto& b) { return a.second.charge > b.second.charge; });
        const std::string_view group = groups_.size() == 1 ? groups_.front()->name : "";
        Section section{group == "user" ? "users" : group == "account" ? "accounts" : "bills", {}};
        Bill total;
        for (const auto& [names, bill] : sorted) {
            total.jobs += bill.jobs;
            total.charge += bill.charge;
            section.records.push_back(record_of(names, bill));
        }
        warn_of_gaps();
        return {{{{"charge", rounded(total.charge), Show::Money},
                  {"jobs", total.jobs},
                  {"unbilled", unbilled_},
                  {"without_walltime", without_walltime_},
                  {"without_nodes", without_nodes_}},
                 {section}},
                record_of(Names(groups_.size()), {})};
    }

private:
    using Names = std::vector<std::string>;

    std::optional<Part> part_of(const Job& job)
    {
        const double from = settings_.from, to = settings_.to;
        if (!known(from) && !known(to))
            return Part{job.elapsed, 1, true};
        const double last = known_or(job.end, known_or(job.start, job.submit));
        if (!known(last)) {
            ++unbilled_;
            ++incomplete_;
            return std::nullopt;
        }
        const double elapsed = known_or(job.elapsed, job.elapsed_so_far);
        const double until = known_or(job.end, job.start + elapsed + known_or(job.suspended, 0));
        if (!settings_.whole_jobs && job.unfinished() && known(job.start) && !(job.start >= to) &&
            !(until >= to))
            ++still_running_;
        if (settings_.whole_jobs || !(until > job.start))
            return last < from || last >= to ? std::nullopt : std::optional(Part{job.elapsed, 1, true});
        // A log does not say when a job was suspended, so its run time is spread evenly.
        const double inside = std::fmin(until, to) - std::fmax(job.start, from);
        if (inside <= 0)
            return std::nullopt;
        return Part{elapsed, inside / (until - job.start), known(job.end) && !(job.end > to)};
    }

    double rate_of(const Job& job, double nodes, double cores, double gpus)
    {
        const Prices& prices = tariff_.prices_in(job.queue);
        const double rate = prices.of_hour(nodes, cores, gpus);
        if (!known(rate) && prices.core > 0 && !known(cores))
            throw std::runtime_error(fmt::format("the tariff prices cores, and job {} has no count of them; "
                                                 "import a log that has, or give --node-procs",
                                                 quote(job.job_id)));
        if (!known(rate))
            throw std::runtime_error(
                fmt::format("the tariff prices GPUs, and job {} has no count of them; import a log that has, "
                            "such as sacct's AllocTRES, or set default_gpus = 0 in the tariff",
                            quote(job.job_id)));
        procs_as_nodes_ += prices.node > 0 && !known(job.nodes) && !known(settings_.node_procs);
        const auto varies = [](const Tariff::Factors& factors) {
            return factors.size() > factors.count("default");
        };
        without_queue_ += (job.queue.empty() && (varies(tariff_.queue) || !tariff_.queue_prices.empty())) ||
                          (job.priority.empty() && varies(tariff_.priority));
        return rate * factor_of(tariff_.queue, job.queue) * factor_of(tariff_.priority, job.priority);
    }

    Names names_of(const Job& job) const
    {
        Names names;
        for (const TextField* group : groups_)
            names.push_back(job.*group->member);
        return names;
    }

    Record record_of(const Names& names, const Bill& bill) const
    {
        Record record;
        for (size_t at = 0; at < groups_.size(); ++at)
            record.emplace_back(groups_[at]->name, names[at]);
        record.emplace_back("jobs", bill.jobs);
        for (const auto& [key, value] : {std::pair{"node_hours", bill.node_hours},
                                         {"core_hours", bill.core_hours},
                                         {"gpu_hours", bill.gpu_hours},
                                         {"charge", bill.charge},
                                         {"with_exact_limits", bill.with_exact_limits}})
            record.emplace_back(key, rounded(value), Show::Money);
        return record;
    }

    void warn_of_gaps() const
    {
        for (const auto& [count, what] :
             {std::pair{incomplete_, "jobs that are not billed, for lack of a size, a run time or a date"},
              {still_running_,
               "jobs that are billed only up to their last export, since they were still running"},
              {procs_as_nodes_, "jobs whose processors each count as a node, for lack of --node-procs"},
              {without_queue_,
               "jobs that pay the default rate, since their log names no queue or no priority"}})
            if (count > 0)
                warn(fmt::format("{}: {}", what, count));
        // Their hours in this period would be on no bill, since the next one starts at the edge.
        if (!settings_.whole_jobs && !logs_running_jobs_ && last_end_ < settings_.to + longest_run_)
            warn(fmt::format("this bill may not be final: the log shows no running jobs, and those that ran "
                             "at the period's end may go on until {}; bill again then, or use --whole-jobs",
                             format_time(settings_.to + longest_run_)));
    }

    const Tariff& tariff_;
    const BillSettings& settings_;
    std::vector<const TextField*> groups_;
    std::map<Names, Bill> bills_;
    size_t unbilled_ = 0, without_walltime_ = 0, without_nodes_ = 0;
    size_t incomplete_ = 0, still_running_ = 0, procs_as_nodes_ = 0, without_queue_ = 0;
    double last_end_ = unknown, longest_run_ = unknown;
    bool logs_running_jobs_ = false;
};

} // namespace

std::vector<const TextField*> parse_groups(std::string_view list)
{
    constexpr auto choices =
        std::to_array<std::string_view>({"user", "account", "queue", "priority", "cluster", "job_id"});
    std::vector<const TextField*> groups;
    for (const std::string_view word : split(list, ", ")) {
        const std::string name = fold(word) == "job" ? "job_id" : lower(word);
        if (std::find(choices.begin(), choices.end(), name) == choices.end())
            throw std::invalid_argument(quote(word) +
                                        " is not user, account, queue, priority, cluster or job");
        const TextField* field = &*std::find_if(text_fields().begin(), text_fields().end(),
                                                [&](const TextField& each) { return each.name == name; });
        if (std::find(groups.begin(), groups.end(), field) == groups.end())
            groups.push_back(field);
    }
    return groups;
}

Result charge_one(const Tariff& tariff, const Job& job)
{
    const double queue = tariff.queue_prices.contains(lower(job.queue))
                             ? factor_of(tariff.queue, job.queue)
                             : given_factor(tariff.queue, "queue", job.queue);
    const double priority = given_factor(tariff.priority, "priority", job.priority);
    const double walltime = tariff.walltime_of(job.elapsed, job.walltime);
    const double rate = tariff.prices_in(job.queue).of_hour(job.nodes, job.procs, known_or(job.gpus, 0));
    if (!known(rate))
        throw std::invalid_argument("the tariff prices cores, so give --procs");
    return {{{"charge", rounded(rate * tariff.hours(job.elapsed, walltime) * queue * priority), Show::Money},
             {"nodes", job.nodes},
             {"elapsed", job.elapsed, Show::Span},
             {"walltime", walltime, Show::Span},
             {"queue_factor", queue},
             {"priority_factor", priority},
             {"length_factor", tariff.length_factor(walltime)}}};
}

Bills charge_all(const Tariff& tariff, Jobs& jobs, const BillSettings& settings)
{
    Ledger ledger(tariff, settings);
    ArrayElements elements;
    const auto may_be_element = [](const Job& job) {
        return job.source == "record" && all_digits(job.job_id);
    };
    bool has_records = false;
    jobs.freeze();
    jobs.each([&](const Job& job) {
        elements.note(job);
        if (!may_be_element(job))
            ledger.add(job);
        else
            has_records = true;
    });
    if (has_records)
        jobs.each([&](const Job& job) {
            if (may_be_element(job) && !elements.ran_during(job))
                ledger.add(job);
        });
    return ledger.close();
}

} // namespace nagi::jobs
