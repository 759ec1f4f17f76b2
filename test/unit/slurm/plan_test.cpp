#include "slurm/plan.h"

#include <gmock/gmock.h>

namespace nagi::slurm {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

unsigned four_to_a_node(uint32_t cpu) { return cpu / 4; }

Settings settings_from(std::string argument)
{
    Settings settings{{0}};
    char* const arguments[] = {argument.data()};
    settings.read(arguments);
    return settings;
}

auto says(const char* part) { return ThrowsMessage<std::exception>(HasSubstr(part)); }

TEST(SlurmPlan, LeavesLinuxItsCpusAndIsServedFromTheSameNode)
{
    const Plan plan = make_plan(settings_from("linux_cpus=0,4"), {{0, 1, 4, 5, 8}, 0, 3}, four_to_a_node);
    EXPECT_EQ(ihk::format_cpus(plan.cpus), "1,5,8");
    EXPECT_EQ(ihk::format_routes(plan.routes), "1,8:0+5:4");
    EXPECT_TRUE(ihk::is_empty(plan.memory));
}

TEST(SlurmPlan, SpreadsANodesCoresOverItsLinuxCpus)
{
    const Plan plan = make_plan(settings_from("linux_cpus=0,1,4"), {{2, 3, 5, 6}, 0, 1}, four_to_a_node);
    EXPECT_EQ(ihk::format_routes(plan.routes), "2:0+3:1+5,6:4");
}

TEST(SlurmPlan, SharesMemoryAsTheCpusLieAndNeverTakesMoreThanItsPercentage)
{
    const Plan plan = make_plan(settings_from("memory_percent=50"), {{3, 4, 5, 6}, 1000, 1}, four_to_a_node);
    EXPECT_EQ(plan.memory.bytes[0], 124U << 20);
    EXPECT_EQ(plan.memory.bytes[1], 372U << 20);
    EXPECT_EQ(plan.memory.bytes[2], 0U);
}

TEST(SlurmPlan, NamesWhatIsLacking)
{
    EXPECT_THAT([] { make_plan({{0}}, {{0, 1}, 1000, 2}, four_to_a_node); }, says("2 would share 1"));
    EXPECT_THAT([] { make_plan({{0}}, {{1}, 1, 1}, four_to_a_node); }, says("--mem"));
}

TEST(SlurmPlan, RefusesBadSettings)
{
    EXPECT_THAT([] { settings_from("linux_cpus"); }, says("linux_cpus=CPULIST"));
    EXPECT_THAT([] { settings_from("cpus=1"); }, says("'cpus=1'"));
    EXPECT_THAT([] { settings_from("memory_percent=101"); }, says("memory_percent"));
    EXPECT_THROW(settings_from("linux_cpus="), std::exception);
}

} // namespace
} // namespace nagi::slurm
