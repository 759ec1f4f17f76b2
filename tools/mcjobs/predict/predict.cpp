#include "tools/mcjobs/predict/predict.h"

#include <algorithm>
#include <stdexcept>

namespace nagi::jobs {
namespace {

struct Run {
    double submit, end, elapsed, walltime;
    uint32_t user;
    std::string job_id;
};

class Errors {
public:
    void add(double estimate, double elapsed)
    {
        if (!known(estimate))
            return;
        ++jobs_;
        sum_ += std::abs(estimate - elapsed);
        largest_ = std::fmax(largest_, std::abs(estimate - elapsed));
        too_short_ += estimate < elapsed;
    }

    Record record(std::string_view method) const
    {
        return {{"method", std::string(method)},
                {"jobs", jobs_},
                {"mean_error", sum_ / jobs_, Show::Seconds},
                {"max_error", largest_, Show::Seconds},
                {"too_short", too_short_ / jobs_, Show::Share}};
    }

private:
    double jobs_ = 0, sum_ = 0, largest_ = unknown, too_short_ = 0;
};

std::vector<Run> runs_by_submission(Jobs& jobs, Users& users)
{
    std::vector<Run> runs;
    jobs.each([&](const Job& job) {
        const double submit = job.arrival();
        if (job.ran() && known(submit) && !job.user.empty())
            runs.push_back({submit, known_or(job.end, submit + job.elapsed), job.elapsed, job.walltime,
                            users.number(job.user), job.job_id});
    });
    if (runs.empty())
        throw std::runtime_error("no job has a user, a run time, and a submission or start time");
    std::stable_sort(runs.begin(), runs.end(),
                     [](const Run& a, const Run& b) { return a.submit < b.submit; });
    return runs;
}

} // namespace

Result predict(Jobs& jobs, const PredictorSettings& settings, bool per_job)
{
    Users users;
    const std::vector<Run> runs = runs_by_submission(jobs, users);
    std::vector<const Run*> endings;
    endings.reserve(runs.size());
    for (const Run& run : runs)
        endings.push_back(&run);
    std::stable_sort(endings.begin(), endings.end(),
                     [](const Run* a, const Run* b) { return a->end < b->end; });

    Predictor predictor(settings);
    std::array<Errors, method_names.size()> errors;
    Errors request_errors;
    Section estimates{"estimates", {}};
    size_t predicted = 0;
    auto ending = endings.begin();
    for (const Run& run : runs) {
        // The second test keeps a job out of its own history, even if its times make no sense.
        for (; ending != endings.end() && (*ending)->end <= run.submit && *ending < &run; ++ending)
            predictor.finished((*ending)->user, (*ending)->elapsed);

        std::array<double, method_names.size()> estimate{};
        for (size_t method = 0; method < estimate.size(); ++method) {
            estimate[method] = predictor.estimate(run.user, static_cast<Method>(method));
            errors[method].add(estimate[method], run.elapsed);
        }
        if (known(estimate.front())) {
            ++predicted;
            request_errors.add(run.walltime, run.elapsed);
        }
        if (!per_job)
            continue;
        Record& row = estimates.records.emplace_back(Record{{"job_id", run.job_id},
                                                            {"user", users.names()[run.user]},
                                                            {"elapsed", run.elapsed, Show::Seconds},
                                                            {"request", run.walltime, Show::Seconds}});
        for (size_t method = 0; method < estimate.size(); ++method)
            row.emplace_back(method_names[method], estimate[method], Show::Seconds);
    }

    Result result{{{"jobs", runs.size()}, {"predicted", predicted}},
                  {{"methods", {request_errors.record("request")}}}};
    for (size_t method = 0; method < errors.size(); ++method)
        result.sections.front().records.push_back(errors[method].record(method_names[method]));
    if (per_job)
        result.sections.push_back(std::move(estimates));
    return result;
}

} // namespace nagi::jobs
