// Estimates a job's run time from those of its user's earlier jobs.
#pragma once

#include "tools/mcjobs/model/users.h"

#include <array>
#include <random>

namespace nagi::jobs {

enum class Method { Average, Bootstrap, Normal };
inline constexpr std::array<std::string_view, 3> method_names{"moving_average", "bootstrap", "normal"};

struct PredictorSettings {
    size_t window = 5; // the jobs in the moving average
    uint64_t seed = 1;
};

class Predictor {
public:
    explicit Predictor(const PredictorSettings& settings) : window_(settings.window), random_(settings.seed)
    {
    }

    // Call this in the order in which jobs end.
    void finished(uint32_t user, double run_time);
    // Unknown if no job of the user's has finished.
    double estimate(uint32_t user, Method method);

private:
    struct History {
        std::vector<double> run_times;
        double mean = 0, squares = 0; // of the differences from the mean
    };

    double uniform();

    size_t window_;
    std::mt19937_64 random_;
    std::vector<History> histories_;
};

} // namespace nagi::jobs
