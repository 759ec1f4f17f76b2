#include <gmock/gmock.h>

#include "arch/this/tools/work_events.h"

namespace nagi::record {
namespace {

constexpr arch::Identity a64fx{0x46, 1}, neoverse_v2{0x41, 0xd4f}, neoverse_n1{0x41, 0xd0c};

TEST(WorkEvents, WeighScalableOperationsByTheVectorLength)
{
    for (const auto& [model, weight] : {std::pair{arch::Model{a64fx, 64}, 4}, {{neoverse_v2, 16}, 1}}) {
        const auto events = arch::work_events(model).operations;
        ASSERT_EQ(events.size(), 2);
        EXPECT_EQ(events[0].weight, weight);
        EXPECT_EQ(events[1].weight, 1);
    }
}

TEST(WorkEvents, AreMissingWhereTheCodesMeanSomethingElse)
{
    EXPECT_TRUE(arch::work_events({neoverse_n1, 16}).operations.empty());
    EXPECT_TRUE(arch::work_events({neoverse_v2, 0}).operations.empty());
}

} // namespace
} // namespace nagi::record
