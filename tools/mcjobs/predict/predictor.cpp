#include "tools/mcjobs/predict/predictor.h"

#include "tools/mcjobs/model/job.h"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace nagi::jobs {
namespace {

// A full resample for each job would take time that grows with the square of a user's jobs.
constexpr size_t most_draws = 100;

} // namespace

void Predictor::finished(uint32_t user, double run_time)
{
    if (user == Users::nobody)
        return;
    histories_.resize(std::max<size_t>(histories_.size(), user + 1));
    History& history = histories_[user];
    history.run_times.push_back(run_time);
    // Welford's update, which loses no digits when the run times are close together.
    const double step = run_time - history.mean;
    history.mean += step / static_cast<double>(history.run_times.size());
    history.squares += step * (run_time - history.mean);
}

// In [0, 1). The standard fixes the engine's numbers for a seed, but not its distributions'.
double Predictor::uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

double Predictor::estimate(uint32_t user, Method method)
{
    if (user >= histories_.size() || histories_[user].run_times.empty())
        return unknown;
    const History& history = histories_[user];
    const std::vector<double>& times = history.run_times;
    const auto count = static_cast<double>(times.size());

    if (method == Method::Average) {
        const auto last = static_cast<ptrdiff_t>(std::min(window_, times.size()));
        return std::accumulate(times.end() - last, times.end(), 0.0) / static_cast<double>(last);
    }
    if (method == Method::Bootstrap) {
        const size_t draws = std::min(most_draws, times.size());
        double sum = 0;
        for (size_t i = 0; i < draws; ++i)
            sum += times[random_() % times.size()];
        return sum / static_cast<double>(draws);
    }
    const double deviation = count > 1 ? std::sqrt(history.squares / (count - 1)) : 0;
    const double radius = std::sqrt(-2 * std::log(1 - uniform())); // Box and Muller's transform
    return std::max(history.mean + deviation * radius * std::cos(2 * std::numbers::pi * uniform()), 0.0);
}

} // namespace nagi::jobs
