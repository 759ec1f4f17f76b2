#include <algorithm>
#include <climits>
#include <numeric>
#include <optional>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "comm/llc/plan/balance.h"
#include "comm/llc/plan/crossover.h"
#include "comm/llc/plan/schedule.h"

namespace nagi::llc {
namespace {

TEST(Balance, CoversEachTransferOnceAndOverloadsNoEngine)
{
    std::mt19937_64 random(1);
    for (int trial = 0; trial < 2000; ++trial) {
        const unsigned engines = 1 + random() % 16;
        std::vector<size_t> sizes(random() % 30);
        for (size_t& size : sizes)
            size = random() % (size_t{1} << random() % 34);
        const auto shares = balance(sizes, engines);

        std::vector<size_t> loads(engines);
        size_t pieces = 0;
        for (size_t transfer = 0; transfer < sizes.size(); ++transfer) {
            size_t covered = 0;
            for (const Share& share : shares[transfer]) {
                ASSERT_EQ(share.offset, covered);
                ASSERT_GT(share.size, 0U);
                covered += share.size;
                loads.at(share.engine) += share.size;
                ++pieces;
            }
            ASSERT_EQ(covered, sizes[transfer]);
        }
        const size_t mean = std::reduce(sizes.begin(), sizes.end()) / engines;
        ASSERT_LE(*std::max_element(loads.begin(), loads.end()), mean + std::max<size_t>(mean / 32, 2048));
        ASSERT_LT(pieces, sizes.size() + engines);
    }
}

TEST(Balance, CutsNothingThatFitsWhole)
{
    const std::vector<size_t> sizes{1 << 20, 3 << 20, 2 << 20, 2 << 20};
    for (const auto& shares : balance(sizes, 2))
        EXPECT_EQ(shares.size(), 1U);
}

// An element is the formula by which it was computed. Every send waits for its receive, as a large one does.
using Buffer = std::vector<std::string>;

struct Simulation {
    struct Rank {
        Schedule steps;
        Buffer buffer;
        std::set<int> heard_from;
        size_t step = 0;
        bool sent = false;
        std::optional<Buffer> incoming;
    };

    template <class Plan> Simulation(int size, size_t count, Plan plan) : ranks(size)
    {
        for (int rank = 0; rank < size; ++rank) {
            ranks[rank].steps = plan(rank);
            ranks[rank].heard_from = {rank};
            for (size_t element = 0; element < count; ++element)
                ranks[rank].buffer.push_back("<" + std::to_string(rank) + ":" + std::to_string(element) +
                                             ">");
        }
        for (bool moved = true; moved;) {
            moved = false;
            for (int rank = 0; rank < size; ++rank)
                moved |= advance(rank);
        }
        for (const Rank& rank : ranks)
            EXPECT_EQ(rank.step, rank.steps.size()) << "stuck among " << size;
    }

    bool advance(int number)
    {
        Rank& rank = ranks[number];
        if (rank.step == rank.steps.size())
            return false;
        const auto [out, in, combines] = rank.steps[rank.step];
        if (out.peer != Step::nobody && !rank.sent) {
            Rank& other = ranks.at(out.peer);
            if (other.step == other.steps.size() || other.steps[other.step].in.peer != number ||
                other.incoming)
                return false;
            other.incoming.emplace(rank.buffer.begin() + out.first,
                                   rank.buffer.begin() + out.first + out.count);
            other.heard_from.insert(rank.heard_from.begin(), rank.heard_from.end());
            return rank.sent = true;
        }
        if (in.peer != Step::nobody && !rank.incoming)
            return false;
        EXPECT_EQ(rank.incoming.value_or(Buffer{}).size(), in.count);
        for (size_t index = 0; index < in.count; ++index) {
            std::string &own = rank.buffer.at(in.first + index), &other = rank.incoming->at(index);
            own = !combines ? other : "(" + (number < in.peer ? own + other : other + own) + ")";
        }
        rank.incoming.reset();
        rank.sent = false;
        ++rank.step;
        return true;
    }

    std::vector<Rank> ranks;
};

TEST(Schedule, ABarrierHearsFromAll)
{
    for (int size = 1; size <= 40; ++size)
        for (const auto& rank :
             Simulation(size, 0, [&](int rank) { return barrier_schedule(rank, size); }).ranks)
            ASSERT_EQ(rank.heard_from.size(), size);
}

TEST(Schedule, ABroadcastReachesAllFromEveryRoot)
{
    for (int size = 1; size <= 20; ++size)
        for (int root = 0; root < size; ++root) {
            const Simulation run(size, 1, [&](int rank) { return broadcast_schedule(rank, size, root, 1); });
            for (const auto& rank : run.ranks)
                ASSERT_EQ(rank.buffer[0], "<" + std::to_string(root) + ":0>");
        }
}

TEST(Schedule, AnAllreduceGivesAllTheSameFormulaWithEachValueOnce)
{
    for (int size = 1; size <= 20; ++size)
        for (const size_t count : {0, 1, 3, 17})
            for (const bool halving : {false, true}) {
                const Simulation run(
                    size, count, [&](int rank) { return allreduce_schedule(rank, size, count, halving); });
                for (int rank = 0; rank < size; ++rank) {
                    ASSERT_EQ(run.ranks[rank].buffer, run.ranks[0].buffer);
                    for (size_t element = 0; const std::string& formula : run.ranks[0].buffer) {
                        ASSERT_EQ(std::count(formula.begin(), formula.end(), '<'), size);
                        ASSERT_NE(
                            formula.find("<" + std::to_string(rank) + ":" + std::to_string(element++) + ">"),
                            std::string::npos);
                    }
                }
            }
}

TEST(Schedule, TheLargestJobOverflowsNothing)
{
    EXPECT_EQ(barrier_schedule(INT_MAX - 1, INT_MAX).size(), 31U);
    EXPECT_EQ(broadcast_schedule(0, INT_MAX, 1, 1).size(), 1U);
    EXPECT_EQ(allreduce_schedule(0, INT_MAX, 1, false).size(), 32U);
}

// Each way has a fixed cost, and one for each byte, in nanoseconds.
struct Way {
    double fixed, per_byte;

    std::chrono::nanoseconds time_for(size_t size) const
    {
        return std::chrono::nanoseconds(static_cast<long>(fixed + per_byte * static_cast<double>(size)));
    }
};

std::vector<Timing> timings_of(Way direct, Way buffered)
{
    std::vector<Timing> timings;
    for (const size_t size : {4 << 10, 16 << 10, 64 << 10, 512 << 10})
        timings.push_back({size, direct.time_for(size), buffered.time_for(size)});
    return timings;
}

TEST(Crossover, LiesWhereTheBufferIsQuickerByAnEighth)
{
    std::mt19937_64 random(1);
    const auto between = [&](double least, double most) {
        return std::uniform_real_distribution(least, most)(random);
    };
    for (int trial = 0; trial < 2000; ++trial) {
        const Way direct{between(1000, 5000), between(0.5, 2)};
        const double wanted = between(5000, 500'000), per_byte = between(0.05, 0.3);
        const Way buffered{(direct.fixed + direct.per_byte * wanted) * 7 / 8 - per_byte * wanted, per_byte};
        ASSERT_NEAR(static_cast<double>(find_crossover(timings_of(direct, buffered))), wanted, 20);
    }
}

TEST(Crossover, ABufferThatGainsLittleOrNothingIsNeverUsed)
{
    EXPECT_EQ(find_crossover(timings_of({2000, 0.1}, {3000, 0.2})), no_size);
    EXPECT_EQ(find_crossover(timings_of({2000, 1}, {1900, 0.9})), no_size);
    EXPECT_EQ(find_crossover(timings_of({0, 0}, {0, 0})), no_size);
    EXPECT_EQ(find_crossover({}), no_size);
}

TEST(Crossover, ABufferThatAlwaysWinsIsUsedFromTheLeastSize)
{
    EXPECT_EQ(find_crossover(timings_of({2000, 1}, {2500, 0.2})), 4096U);
}

TEST(Crossover, AWinBelowALossDoesNotCount)
{
    std::vector<Timing> timings = timings_of({2000, 1}, {100'000, 0.2});
    const size_t undisturbed = find_crossover(timings);
    timings[1].direct *= 100;
    EXPECT_EQ(find_crossover(timings), undisturbed);
    timings[3].buffered *= 100;
    EXPECT_EQ(find_crossover(timings), no_size);
}

} // namespace
} // namespace nagi::llc
