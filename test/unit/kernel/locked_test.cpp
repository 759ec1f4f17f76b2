#include "kernel/cpu/locked.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

namespace nagi {
namespace {

struct Pair {
    std::atomic<long> first, second;
};

TEST(SharedSpinLock, ReadersHoldItTogether)
{
    Locked<Pair, SharedSpinLock> pair;
    pair.lock()->first = 7;
    const auto held = pair.share();
    std::jthread([&] { EXPECT_EQ(pair.share()->first, held->first); }).join();
}

TEST(SharedSpinLock, NoOneSeesAWriterAtWork)
{
    constexpr int writers = 2, rounds = 2000;
    Locked<Pair, SharedSpinLock> pair;
    std::vector<std::jthread> threads;
    for (int writer = 0; writer < writers; writer++) {
        threads.emplace_back([&] {
            for (int round = 0; round < rounds; round++) {
                const auto held = pair.lock();
                held->first = held->second + 1;
                std::this_thread::yield();
                held->second = held->first.load();
            }
        });
        threads.emplace_back([&] {
            for (int round = 0; round < rounds; round++) {
                const auto held = pair.share();
                const long first = held->first;
                std::this_thread::yield();
                ASSERT_EQ(first, held->second);
            }
        });
    }
    threads.clear();
    EXPECT_EQ(pair.share()->second, writers * rounds);
}

} // namespace
} // namespace nagi
