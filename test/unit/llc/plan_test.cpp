#include <algorithm>
#include <climits>
#include <numeric>
#include <optional>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "comm/llc/plan/balance.h"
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

} // namespace
} // namespace nagi::llc
