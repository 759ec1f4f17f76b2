#include "tools/mcjobs/predict/predictor.h"
#include "tools/mcjobs/report/measures.h"
#include "tools/mcjobs/report/statistics.h"

#include <gtest/gtest.h>

namespace nagi::jobs {
namespace {

TEST(Kendall, AgreesWithCountingEveryPair)
{
    std::mt19937 random(1);
    for (int round = 0; round < 100; ++round) {
        std::vector<Pair> pairs(20 + round);
        for (Pair& pair : pairs)
            pair = {static_cast<double>(random() % (2 + round)), static_cast<double>(random() % 7)};
        double score = 0, x_differ = 0, y_differ = 0;
        for (const Pair& a : pairs) {
            for (const Pair& b : pairs) {
                const int x = (a.x > b.x) - (a.x < b.x), y = (a.y > b.y) - (a.y < b.y);
                score += x * y;
                x_differ += x * x;
                y_differ += y * y;
            }
        }
        EXPECT_NEAR(kendall(pairs).r, score / std::sqrt(x_differ * y_differ), 1e-12);
    }
}

TEST(Correlations, KnowTheirLimits)
{
    const std::vector<Pair> flat{{1, 0.1}, {2, 0.1}, {3, 0.1}}, falling{{1, 8}, {2, 6}, {3, 4}, {4, 2}};
    EXPECT_FALSE(known(pearson(flat).r) || known(spearman(flat).r) || known(kendall(flat).r));
    EXPECT_EQ(pearson(falling).r, -1);
    EXPECT_EQ(pearson(falling).p, 0);
    EXPECT_DOUBLE_EQ(kendall(falling).p, 2.0 / 24);
}

TEST(Measures, StartAtTenMinutesAndCapTheDisk)
{
    Job job;
    job.nodes = 4;
    job.disk_quota = 10e9;
    job.read_mean = 10e6;
    job.write_bytes = 4e9;
    job.flops = 128e9;
    job.elapsed = 599;
    EXPECT_FALSE(known(measures_of(job, {}).disk));
    job.elapsed = 600;
    EXPECT_EQ(measures_of(job, {}).disk, 0.25);
    EXPECT_EQ(measures_of(job, {128e9}).flops, 0.25);
    job.io_bytes = 1e12;
    EXPECT_EQ(measures_of(job, {}).disk, 1);
}

TEST(Measures, ClassesIncludeTheirLowerEdge)
{
    EXPECT_EQ(quota_class(19.9e9), 0);
    EXPECT_EQ(quota_class(20e9), 1);
    EXPECT_EQ(quota_class(80e9), 2);
    EXPECT_EQ(power_class({0, 0.4, 0.4, 0}), 2);
    EXPECT_EQ(power_class({0, 0.9, 0.39, 0}), 1);
    EXPECT_EQ(power_class({0, 0.1, 0.2, 0}), 1);
    EXPECT_EQ(power_class({0, 0.19, 0.19, 0}), 0);
    EXPECT_EQ(power_class({0, 0.1, unknown, 0}), -1);
}

TEST(Measures, SleepingHelperThreadsAreNoWait)
{
    Job job;
    job.core_seconds = 400;
    job.linux_wait = 900;
    job.cpu_seconds = 396;
    EXPECT_DOUBLE_EQ(linux_share(job), 0.01);
    job.linux_wait = 90; // one thread on four cores
    job.cpu_seconds = 10;
    EXPECT_DOUBLE_EQ(linux_share(job), 0.9);
}

TEST(Predictor, DrawsHaveTheRightMeanAndSpread)
{
    Predictor predictor({.window = 2});
    for (const double run_time : {900, 1000, 1100, 1000})
        predictor.finished(1, run_time);
    EXPECT_FALSE(known(predictor.estimate(0, Method::Average)));
    EXPECT_EQ(predictor.estimate(1, Method::Average), 1050);

    // A resample's mean has the variance of the four values over four.
    for (const auto& [method, variance] :
         {std::pair{Method::Bootstrap, 5000.0 / 4}, {Method::Normal, 20000.0 / 3}}) {
        std::vector<double> errors, squares;
        for (int draw = 0; draw < 20000; ++draw) {
            errors.push_back(predictor.estimate(1, method) - 1000);
            squares.push_back(errors.back() * errors.back());
        }
        EXPECT_NEAR(mean(errors), 0, 2);
        EXPECT_NEAR(mean(squares) / variance, 1, 0.04);
    }
}

} // namespace
} // namespace nagi::jobs
