#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <thread>

#include "comm/uti/choice.h"
#include "comm/uti/placement.h"

namespace nagi::uti {
namespace {

namespace fs = std::filesystem;

Cpus cpus(std::string_view list) { return parse_cpus(list).value(); }

TEST(CpuLists, AreReadOrRefused)
{
    EXPECT_EQ(cpus("0,2-4,8191"), Cpus{0b11101}.set(8191));
    EXPECT_TRUE(cpus("").none());
    for (const char* bad :
         {",", "1,", ",1", "1-", "-1", "3-2", "8192", "1-2-3", "x", "1 ", "99999999999999999999"})
        EXPECT_FALSE(parse_cpus(bad)) << bad;
}

// Two nodes of eight CPUs. Neighbours are hyperthreads, four share an L2 cache, and the adapter is on the
// second node.
class Placing : public testing::Test {
protected:
    Placing()
    {
        for (unsigned node = 0; node < 2; ++node)
            write("devices/system/node/node" + std::to_string(node) + "/cpulist", group(node * 8, 8));
        for (unsigned cpu = 0; cpu < 16; ++cpu) {
            const std::string folder = "devices/system/cpu/cpu" + std::to_string(cpu);
            write(folder + "/topology/thread_siblings_list", group(cpu, 2));
            write(folder + "/node" + std::to_string(cpu / 8) + "/cpulist", group(cpu, 8));
            for (unsigned level = 1; level <= 3; ++level) {
                const std::string cache = folder + "/cache/index" + std::to_string(level);
                write(cache + "/level", std::to_string(level));
                write(cache + "/shared_cpu_list", group(cpu, 1 << level));
            }
        }
        write("class/infiniband/mlx5_0/device/local_cpulist", "8-15");
    }
    ~Placing() override { fs::remove_all(sysfs); }

    static std::string group(unsigned member, unsigned size)
    {
        return std::to_string(member / size * size) + "-" + std::to_string(member / size * size + size - 1);
    }

    void write(const fs::path& file, const std::string& line) const
    {
        fs::create_directories((sysfs / file).parent_path());
        std::ofstream(sysfs / file) << line << '\n';
    }

    Placement with(uint64_t flags, std::string_view allowed = "0-15")
    {
        wishes.attributes.flags = flags;
        return place(wishes, cpus(allowed), Topology{sysfs});
    }

    fs::path sysfs = fs::path(testing::TempDir()) / ("uti-test-" + std::to_string(getpid()));
    Wishes wishes{{}, {}, cpus("2"), 2, 0};
};

TEST_F(Placing, KeepsOffTheCreatorsCoreWhereItCan)
{
    EXPECT_EQ(with(0).cpus, cpus("0-1,4-7"));
    EXPECT_EQ(with(0, "2-3,9").cpus, cpus("9"));
    EXPECT_EQ(with(0, "2-3").cpus, cpus("3"));
    EXPECT_EQ(with(0, "2").cpus, cpus("2"));
    EXPECT_EQ(with(UTI_FLAG_PREFER_LWK).cpus, cpus("2"));
}

TEST_F(Placing, FollowsEachAttribute)
{
    EXPECT_EQ(with(UTI_FLAG_SAME_NUMA_DOMAIN).cpus, cpus("0-1,4-7"));
    EXPECT_EQ(with(UTI_FLAG_DIFFERENT_NUMA_DOMAIN).cpus, cpus("8-15"));
    EXPECT_EQ(with(UTI_FLAG_SAME_L1).cpus, cpus("3"));
    EXPECT_EQ(with(UTI_FLAG_SAME_L2).cpus, cpus("0-1"));
    EXPECT_EQ(with(UTI_FLAG_SAME_L3 | UTI_FLAG_DIFFERENT_L2).cpus, cpus("4-7"));
    EXPECT_EQ(with(UTI_FLAG_FABRIC_INTR_AFFINITY).cpus, cpus("8-15"));
    const uint64_t nodes = 0b110;
    ASSERT_EQ(UTI_ATTR_NUMA_SET(&wishes.attributes, &nodes, 2), 0);
    EXPECT_EQ(wishes.attributes.numa_set[0], 0b10U);
    EXPECT_EQ(with(UTI_FLAG_NUMA_SET).cpus, cpus("8-15"));
}

TEST_F(Placing, PutsTheListFirstAndNamesWhatItPassesOver)
{
    wishes.listed = cpus("9,12,40");
    const Placement placement = with(UTI_FLAG_SAME_NUMA_DOMAIN);
    EXPECT_EQ(placement.cpus, cpus("9,12"));
    EXPECT_THAT(placement.unmet, testing::ElementsAre(testing::StrEq("the NUMA domain")));
}

TEST_F(Placing, GivesBusyThreadsACpuEach)
{
    Cpus taken;
    for (wishes.turn = 0; wishes.turn < 6; ++wishes.turn)
        taken ^= with(UTI_FLAG_CPU_INTENSIVE | UTI_FLAG_SAME_L3).cpus;
    EXPECT_EQ(taken, cpus("0-1,4-7"));
}

TEST_F(Placing, AlwaysFindsAllowedCpusAndOthersThanTheCreatorsIfThereAreAny)
{
    std::mt19937_64 random(17);
    const auto some_cpus = [&] { return Cpus{random() % 0x10000 >> random() % 16}; };
    for (int round = 0; round < 200; ++round) {
        wishes.creator_cpu = random() % 16;
        wishes.creator_cpus = some_cpus().set(wishes.creator_cpu);
        wishes.attributes = {{random() % 4}, random() & ~UTI_FLAG_PREFER_LWK};
        const Cpus allowed = some_cpus() | wishes.creator_cpus;
        const Cpus chosen = place(wishes, allowed, Topology{sysfs}).cpus;
        ASSERT_TRUE(chosen.any() && (chosen & ~allowed).none()) << round;
        ASSERT_TRUE(allowed == wishes.creator_cpus || (chosen & wishes.creator_cpus).none()) << round;
    }
}

TEST(Choices, MatchNamesAndLibraries)
{
    const Choice choice("mpi,,io-*,libsolver.so.2");
    for (const char* path :
         {"/usr/lib/libmpich.so.12", "libucs.so", "/x/mca_btl_tcp.so", "/x/libsolver.so.2"})
        EXPECT_TRUE(choice.has_library(path)) << path;
    for (const char* path : {"/usr/lib/libgomp.so.1", "/libmpi/a.so", "/bin/io-tool", "libsolver.so.3", ""})
        EXPECT_FALSE(choice.has_library(path)) << path;
    EXPECT_TRUE(choice.has_name("io-3"));
    EXPECT_FALSE(choice.has_name("mpi") || choice.has_name(""));
}

TEST(Attributes, RefuseWhatIsWrong)
{
    uti_attr_t attr;
    const uint64_t nodes = 1;
    EXPECT_EQ(uti_attr_init(nullptr), EINVAL);
    EXPECT_EQ(uti_attr_init(&attr), 0);
    EXPECT_EQ(UTI_ATTR_SAME_L1(nullptr), EINVAL);
    EXPECT_EQ(uti_attr_add_flags(&attr, 1), EINVAL);
    EXPECT_EQ(UTI_ATTR_NUMA_SET(&attr, &nodes, UTI_MAX_NUMA_DOMAINS + 1), EINVAL);
    EXPECT_EQ(attr.flags, 0U);
    EXPECT_EQ(uti_attr_destroy(&attr), 0);
}

// Starts a utility thread from one that is bound to its CPU, and gives the CPUs of both.
std::pair<Cpus, Cpus> start_from_one_cpu(int expected_error = 0)
{
    Cpus creator, utility;
    std::thread([&] {
        set_affinity(0, creator.set(sched_getcpu()));
        pthread_t thread;
        const auto note = [](void* into) -> void* { return &(*static_cast<Cpus*>(into) = affinity_of(0)); };
        ASSERT_EQ(uti_pthread_create(&thread, nullptr, note, &utility, nullptr), expected_error);
        if (!expected_error)
            pthread_join(thread, nullptr);
        EXPECT_EQ(affinity_of(0), creator);
    }).join();
    return {creator, utility};
}

TEST(Threads, LeaveTheCreatorsCpu)
{
    const auto [creator, utility] = start_from_one_cpu();
    EXPECT_TRUE(utility.any());
    EXPECT_TRUE(affinity_of(0).count() == 1 || (creator & utility).none());
}

TEST(Threads, ObeyTheEnvironment)
{
    const int cpu = sched_getcpu();
    setenv("UTI_CPU_SET", std::to_string(cpu).c_str(), 1);
    EXPECT_EQ(start_from_one_cpu().second, Cpus{}.set(cpu));
    setenv("UTI_CPU_SET", "1-", 1);
    start_from_one_cpu(EINVAL);
    setenv("DISABLE_UTI", "1", 1);
    const auto [creator, utility] = start_from_one_cpu();
    EXPECT_EQ(creator, utility);
    unsetenv("DISABLE_UTI");
    unsetenv("UTI_CPU_SET");
}

} // namespace
} // namespace nagi::uti
