#include <gmock/gmock.h>

#include "arch/this/tools/work_events.h"

namespace nagi::record {
namespace {

using arch::Model;

// What Intel's events come to for one instruction, which sets this bit of the unit mask.
uint64_t operations_of(const Model& model, unsigned bit)
{
    uint64_t total = 0;
    for (const arch::WeightedEvent& event : arch::work_events(model).operations)
        total += (event.config >> 8 >> bit & 1) * event.weight;
    return total;
}

TEST(WorkEvents, WeighEachOfIntelsWidthsByItsElements)
{
    constexpr Model sapphire_rapids{Model::Intel, 6, 0x8f, true}, broadwell{Model::Intel, 6, 0x4f, false};
    constexpr std::array<uint64_t, 8> elements{1,        1,        128 / 64, 128 / 32,
                                               256 / 64, 256 / 32, 512 / 64, 512 / 32};
    for (unsigned bit = 0; bit < elements.size(); bit++) {
        EXPECT_EQ(operations_of(sapphire_rapids, bit), elements[bit]);
        EXPECT_EQ(operations_of(broadwell, bit), bit < 6 ? elements[bit] : 0);
    }
}

TEST(WorkEvents, AreMissingWhereTheCodesMeanSomethingElse)
{
    constexpr Model haswell{Model::Intel, 6, 0x3f, false}, zen_1{Model::Amd, 0x17, 1, false},
        zen_2{Model::Amd, 0x17, 0x31, false}, zen_4{Model::Amd, 0x19, 0x11, true};
    EXPECT_TRUE(arch::work_events(haswell).operations.empty());
    EXPECT_TRUE(arch::work_events(zen_1).operations.empty());
    EXPECT_EQ(arch::work_events(zen_2).operations.size(), 1);
    EXPECT_TRUE(arch::work_events(zen_2).bytes_read.empty());
    EXPECT_EQ(arch::work_events(zen_4).bytes_read.size(), 1);
}

} // namespace
} // namespace nagi::record
