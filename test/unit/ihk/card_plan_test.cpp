// What mcreboot.sh makes of its options for a card.
#include <gmock/gmock.h>

#include "ihk/boot/boot_plan.h"
#include "ihk/lib/error.h"

namespace nagi::ihk {
namespace {

using testing::HasSubstr;

// The command, or the refusal, for a card of eight cores and 502 MiB on a host of two CPUs.
std::string outcome(const CpuList& cpus, std::string_view memory = "", const Routes& routes = {})
try {
    BootPlan plan;
    plan.device = 1;
    plan.cpus = cpus;
    plan.memory = memory.empty() ? nagi_amounts{} : parse_memory(memory);
    plan.routes = routes;
    complete_for_card(plan, {1, 8, 502 << 20, 0, 0, 0, -1, "", ""}, {0, 1});
    return as_command(plan);
} catch (const Error& error) {
    return error.what();
}

TEST(CardPlan, TakesAllByDefault)
{
    EXPECT_EQ(outcome({}), "mcreboot.sh --device 1 -c 0-7 -m all@0");
    EXPECT_EQ(outcome({7, 0}, "all"), "mcreboot.sh --device 1 -c 7,0 -m all@0");
}

TEST(CardPlan, RoutesLeadFromTheCardsCpusToLinuxs)
{
    EXPECT_EQ(outcome({0, 1}, "8M", {{0, 1}, {1, 1}}), "mcreboot.sh --device 1 -c 0-1 -m 8M@0 -r 0,1:1");
    EXPECT_THAT(outcome({}, "", {{0, 2}}), HasSubstr("to CPU 2, which Linux would not have"));
}

TEST(CardPlan, RefusesWhatTheCardLacks)
{
    EXPECT_EQ(outcome({8}), "CPU 8 does not exist: device 1 has CPUs 0-7");
    EXPECT_THAT(outcome({}, "4M@1"), HasSubstr("no node 1"));
    EXPECT_THAT(outcome({}, "504M"), HasSubstr("has 502 MiB of memory for an LWK, not 504 MiB"));
}

} // namespace
} // namespace nagi::ihk
