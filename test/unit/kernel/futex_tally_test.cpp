#include "base/futex_tally.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace nagi {
namespace {

TEST(FutexTally, MissesNoWaiterAndForgetsAll)
{
    std::mt19937_64 random(17);
    std::vector<uint64_t> waiters;
    FutexTally tally(0);
    for (int step = 0; step < 20'000; step++) {
        if (waiters.empty() || (waiters.size() < 6 && random() % 2)) {
            tally = tally.with(waiters.emplace_back(0x7000 + random() % 3 * 4));
        } else {
            waiters.erase(waiters.begin() + static_cast<long>(random() % waiters.size()));
            tally = tally.with_one_less();
        }
        for (const uint64_t futex : waiters)
            ASSERT_TRUE(tally.may_have(futex)) << step;
        ASSERT_TRUE(!waiters.empty() || !tally.may_have(0x7000)) << step;
    }
}

TEST(FutexTally, TellsFutexesWithOneIndexApart)
{
    constexpr uint64_t first = 0x7f00'0000'1000;
    int mistaken = 0;
    for (uint64_t other = first + 4; other < first + (4 << 20); other += 4)
        mistaken += FutexTally::index_of(other) == FutexTally::index_of(first) &&
                    FutexTally(0).with(first).may_have(other);
    EXPECT_LE(mistaken, 1);
}

TEST(FutexTally, StopsCountingBeforeItWouldWrap)
{
    FutexTally tally(0);
    for (int waiter = 0; waiter < 0x10000; waiter++)
        tally = tally.with(0x7000);
    EXPECT_TRUE(tally.with_one_less().may_have(0x7000));
    EXPECT_EQ(tally.with_one_less().word(), FutexTally::beyond_counting().word());
}

} // namespace
} // namespace nagi
