#include <gmock/gmock.h>
#include <sys/syscall.h>

#include "ihk/abi/request.h"
#include "mcexec/waits/costs.h"

namespace nagi::waits {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr uint64_t microsecond = 1000, millisecond = 1000 * microsecond;

nagi_wait_sample call(int number, uint64_t wait_ns, long result = 0, std::string_view file = "")
{
    nagi_wait_sample sample{};
    sample.weight_ns = 100 * millisecond;
    sample.wait_ns = wait_ns;
    sample.result = result;
    sample.operation = NAGI_FORWARD;
    sample.call = number;
    file.copy(sample.file, file.size());
    return sample;
}

std::string report_of(const nagi_wait_sample& sample, const Place& place = {"main at a.c:1"})
{
    Costs costs;
    costs.add(sample, place);
    return costs.report();
}

TEST(Waits, NoSampleGivesNoReport) { EXPECT_EQ(Costs().report(), ""); }

TEST(Waits, AreRankedByCallAndPlace)
{
    Costs costs;
    costs.add(call(SYS_getppid, 100 * millisecond), {"main at a.c:9"});
    for (int sample = 0; sample < 3; sample++)
        costs.add(call(SYS_write, 7 * microsecond, 12, "/tmp/log"), {"note at a.c:4"});
    EXPECT_EQ(costs.report(), R"(  longest waits on Linux
      300 ms  75%  write on /tmp/log, about 43000 times
                   in note at a.c:4
                   Each call moves only about 12 B. Move more at a time: use a larger buffer, and do
                   not flush each line.
      100 ms  25%  getppid, once
                   in main at a.c:9
                   Each call is a trip to Linux. Make it less often, or keep its answer.
)");
}

TEST(Waits, OnlyTheCostliestAreShown)
{
    Costs costs;
    for (int line = 1; line <= 12; line++) {
        for (int sample = 0; sample < line; sample++)
            costs.add(call(SYS_getppid, microsecond), {"a.c:" + std::to_string(line) + ';'});
    }
    EXPECT_THAT(costs.report(), testing::AllOf(HasSubstr("a.c:5;"), Not(HasSubstr("a.c:4;"))));
}

TEST(Waits, AdviceFollowsTheSizeTheFileAndTheTime)
{
    EXPECT_THAT(report_of(call(SYS_read, 5 * millisecond, 8 << 20, "/data")), HasSubstr("--parallel-io"));
    EXPECT_THAT(report_of(call(SYS_read, 5 * millisecond, 1, "pipe:[7]")),
                HasSubstr("waits for another process"));
    EXPECT_THAT(report_of(call(SYS_read, 5 * microsecond, 1, "pipe:[7]")), HasSubstr("about 1 B"));
    EXPECT_THAT(report_of(call(SYS_ppoll, 5 * microsecond)), HasSubstr("Poll less often"));
    EXPECT_THAT(report_of(call(SYS_ppoll, 50 * millisecond)), HasSubstr("waits for another process"));
    EXPECT_THAT(report_of(call(SYS_fsync, millisecond)), HasSubstr("Sync once"));
}

TEST(Waits, AFaultInACallIsAFault)
{
    nagi_wait_sample sample = call(SYS_futex, millisecond, 0, "/dev/shm/ring");
    sample.operation = NAGI_RESOLVE;
    EXPECT_THAT(report_of(sample), HasSubstr("page faults on /dev/shm/ring, about 100 times"));
}

TEST(Waits, AllOfTheLoadersAreOne)
{
    Costs costs;
    costs.add(call(SYS_openat, millisecond), {.text = "ld.so", .is_in_loader = true});
    costs.add(call(SYS_read, millisecond, 832, "/lib/libm.so"), {.text = "ld.so", .is_in_loader = true});
    EXPECT_THAT(costs.report(), HasSubstr("100%  loading the program,"));
}

TEST(Waits, NamesCannotActOnTheTerminal)
{
    EXPECT_THAT(report_of(call(SYS_write, millisecond, 1, "/a\33[2J"), {"f\n"}),
                testing::AllOf(HasSubstr("/a?[2J"), HasSubstr("in f?\n")));
}

TEST(Waits, APlaceWithoutALineAsksForOne)
{
    EXPECT_THAT(report_of(call(SYS_write, millisecond), {.text = "a.out+0x10", .lacks_lines = true}),
                HasSubstr("Compile with -g"));
}

} // namespace
} // namespace nagi::waits
