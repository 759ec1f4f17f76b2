// Quantiles and correlations. Boost.Math has no rank correlation, and GSL's licence does not fit ours.
#pragma once

#include "tools/mcjobs/model/job.h"

#include <vector>

namespace nagi::jobs {

double mean(std::span<const double> values);
// Interpolates between neighbours. Unknown if there are no values.
double quantile(std::span<const double> sorted, double share);

struct Pair {
    double x, y;
    bool operator==(const Pair&) const = default;
};

// Both are unknown for fewer than three pairs, or if one side never varies. The p-value is two-sided.
struct Correlation {
    double r = unknown, p = unknown;
};

Correlation pearson(std::span<const Pair> pairs);
Correlation spearman(std::vector<Pair> pairs);
// Tau-b, in O(n log n).
Correlation kendall(std::vector<Pair> pairs);

} // namespace nagi::jobs
