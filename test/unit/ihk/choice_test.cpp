// The choice of a partition, on machines that hwloc makes up, and what mcstat prints.
#include <gmock/gmock.h>

#include "admin/interrupts.h"
#include "ihk/boot/topology.h"
#include "ihk/survey/survey.h"

namespace nagi::ihk {
namespace {

using testing::HasSubstr;

// Two nodes of three cores. As on Intel's servers, the siblings are N and N + 6.
Topology two_sockets()
{
    setenv("HWLOC_SYNTHETIC", "package:2 numa:1 core:3 pu:2(indexes=0,6,1,7,2,8,3,9,4,10,5,11)", 1);
    return read_topology();
}

TEST(Choice, TakesWholeCoresAndLeavesOneOnEachNode)
{
    EXPECT_EQ(format_routes(pick_cpus(two_sockets(), {})), "1,7,2,8:0+4,10,5,11:3");
    EXPECT_TRUE(pick_cpus({{0, {0, 1}}}, {}).empty());
}

TEST(Choice, LeavesLinuxVectorsForItsDevices)
{
    if (arch::device_vectors_per_cpu == 0)
        GTEST_SKIP() << "interrupts take no vectors here";
    EXPECT_EQ(format_routes(pick_cpus(two_sockets(), {700, {}})), "1,7,2,8:0+4,10,5,11:3");
    EXPECT_EQ(format_routes(pick_cpus(two_sockets(), {4 * 200, {}})), "2,8:0+5,11:3");
    EXPECT_TRUE(pick_cpus(two_sockets(), {8 * 200, {}}).empty());
}

TEST(Choice, LeavesLinuxACoreForEvery32)
{
    const auto most_served = [](const char* machine, size_t taken) {
        setenv("HWLOC_SYNTHETIC", machine, 1);
        const Routes routes = pick_cpus(read_topology(), {});
        EXPECT_EQ(routes.size(), taken) << machine;
        long most = 0;
        for (const nagi_route& route : routes)
            most = std::max(most, std::ranges::count(routes, route.linux_cpu, &nagi_route::linux_cpu));
        return most;
    };
    EXPECT_EQ(most_served("package:1 numa:1 core:33 pu:1", 32), 32);
    EXPECT_EQ(most_served("package:1 numa:1 core:34 pu:1", 32), 16);
    EXPECT_EQ(most_served("package:2 numa:1 core:192 pu:1", 372), 31);
}

// Two sockets of 64 cores, in four nodes, with 24 disks that have a queue for each CPU.
TEST(Choice, CountsADisksQueuesOnlyOnTheCpusThatStay)
{
    if (arch::device_vectors_per_cpu == 0)
        GTEST_SKIP() << "interrupts take no vectors here";
    setenv("HWLOC_SYNTHETIC", "package:2 numa:2 core:32 pu:2", 1);
    const Topology topology = read_topology();
    Interrupts interrupts{2 * 64 + 100, {}};
    for (uint32_t queue = 0; queue < 24 * 256; queue++)
        interrupts.bound.push_back({queue % 256});
    EXPECT_EQ(pick_cpus(topology, interrupts).size(), 248);

    // With 20 network cards, the disks' 192 vectors on the eight CPUs tip the balance.
    interrupts.movable = 20 * 64 + 100;
    const Routes routes = pick_cpus(topology, interrupts);
    EXPECT_EQ(routes.size(), 240);
    for (const uint32_t server : {0, 2, 192, 194})
        EXPECT_EQ(std::ranges::count(routes, server, &nagi_route::linux_cpu), 30);
    EXPECT_EQ(pick_cpus(topology, {interrupts.movable, {}}).size(), 248);
}

TEST(Choice, TakesMemoryBesideTheCpusByTheirShare)
{
    const nagi_amounts available = parse_memory("3328M@0,3328M@1,64G@2");
    EXPECT_EQ(format_memory(pick_memory(two_sockets(), {1, 7, 2, 8}, available)), "2G@0");
    EXPECT_EQ(format_memory(pick_memory(two_sockets(), {3, 4, 5, 9, 10, 11}, available)), "2304M@1");
    EXPECT_TRUE(is_empty(pick_memory(two_sockets(), {1}, parse_memory("200M"))));
}

TEST(Choice, FindsSplitCores)
{
    EXPECT_EQ(siblings_left_behind(two_sockets(), {1, 2, 8, 11}), (CpuList{5, 7}));
    EXPECT_EQ(siblings_left_behind(two_sockets(), {1, 7}), CpuList{});
}

Survey two_cores(double time, uint64_t interrupts)
{
    InstanceSurvey instance{
        {"mcos0", {2, 3}, {{0, 1 << 30, 1 << 29}}}, 0, NAGI_STATUS_RUNNING, "everyone", {}, {}};
    for (const uint32_t cpu : instance.cpus)
        instance.cores.push_back({{cpu, 0}, 0, cpu == 2, cpu == 2 ? 2'899'600U : 0, {}});
    instance.cores[1].counters.interrupts = interrupts;
    instance.cores[1].counters.linux_wait_ns = 1'500'000'000;
    instance.jobs.push_back({{42, 1001, 1, 2, 4096, "", {}}, "ana", printable("a\"\\\n\033\xff"), {3}});
    return {time, {"linux", {0, 1}, {}}, {"pool", {}, {}}, {instance}};
}

TEST(Survey, RepeatedTablesShowWhatHappenedSince)
{
    const Survey first = two_cores(10, 700);
    EXPECT_THAT(as_tables(first, nullptr), testing::ContainsRegex("\n3 +0 +mcos0 +0 +busy +42 +700 "));
    EXPECT_THAT(as_tables(two_cores(12, 705), &first), testing::ContainsRegex("last 2.0 s.* busy +42 +5 "));
    // The LWK has booted again.
    EXPECT_THAT(as_tables(two_cores(12, 9), &first), testing::ContainsRegex(" busy +42 +9 "));
}

TEST(Survey, ShowsAFrequencyWhereItIsKnown)
{
    EXPECT_THAT(as_tables(two_cores(0, 7), nullptr),
                testing::ContainsRegex(" MHZ\n2 [^\n]* 2900\n3 [^\n]* -\n"));
    EXPECT_THAT(as_prometheus(two_cores(0, 7)),
                HasSubstr("gauge\nnagi_lwk_frequency_hertz{owner=\"mcos0\",cpu=\"2\"} 2899600000\n#"));
}

// The card's CPUs have the same numbers as those of the host's instance.
Survey with_card(double time, uint64_t interrupts_on_host, uint64_t interrupts_on_card)
{
    Survey survey = two_cores(time, interrupts_on_host);
    InstanceSurvey& instance =
        survey.instances.emplace_back(two_cores(time, interrupts_on_card).instances[0]);
    instance.name = "mcos1";
    instance.device = 1;
    survey.cards.push_back(
        {{1, 4, 1 << 30, 64 << 20, 3 << 20, 0, -1, "0000:00:05.0", ""}, "Many", {"pool1", {0, 1}, {}, 1}});
    return survey;
}

TEST(Survey, KeepsACardsCpusApartFromTheHosts)
{
    const Survey first = with_card(10, 100, 700);
    const std::string tables = as_tables(with_card(12, 101, 705), &first);
    EXPECT_THAT(tables, testing::ContainsRegex("DEVICE\nlinux +- +0-1 +- +0\npool1 +- +0-1 +- +1\n"));
    EXPECT_THAT(tables, testing::ContainsRegex("\n1 +0000:00:05.0 +- +4 +1 GiB +64 MiB +3 MiB +Many\n"));
    EXPECT_THAT(tables, testing::ContainsRegex("mcos0 +0 +busy +42 +1 .*mcos1 +0 +busy +42 +5 "));
    EXPECT_THAT(as_prometheus(first), HasSubstr(R"(nagi_cpu_owner{owner="mcos1",device="1",cpu="2"} 1)"));
    EXPECT_THAT(as_prometheus(first), HasSubstr("nagi_card_copied_bytes{device=\"1\"} 3145728\n"));
    EXPECT_THAT(as_tables(two_cores(0, 0), nullptr), testing::Not(HasSubstr("DEVICE")));
}

TEST(Survey, PrometheusGetsEachMetricOnceAndNamesAsText)
{
    const std::string text = as_prometheus(two_cores(0, 7));
    EXPECT_THAT(text, HasSubstr("# TYPE nagi_lwk_interrupts_total counter\n"
                                "nagi_lwk_interrupts_total{owner=\"mcos0\",cpu=\"2\"} 0\n"
                                "nagi_lwk_interrupts_total{owner=\"mcos0\",cpu=\"3\"} 7\n#"));
    EXPECT_THAT(text, HasSubstr("nagi_lwk_linux_wait_seconds_total{owner=\"mcos0\",cpu=\"3\"} 1.5\n"));
    EXPECT_THAT(text, HasSubstr(R"(user="ana",command="a\"\\???",cpus="3"} 4096)"));
}

} // namespace
} // namespace nagi::ihk
