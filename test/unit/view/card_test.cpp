// Calls on the host's own /proc and /sys, by a program on a card.
#include <sys/stat.h>

#include <set>

#include "ihk/lib/card_record.h"
#include "mcexec/proxy/view/redirect.h"
#include "test/unit/view/fake_lwk.h"

namespace nagi::view {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

const std::string cpus = "/sys/devices/system/cpu/", nodes = "/sys/devices/system/node/";

class Card : public ViewTest {
protected:
    ~Card() override { fs::current_path(first_directory); }

    void plug_in(unsigned cpu_count) const
    {
        record_card({1, cpu_count, 0, 0, 0, 1'200'050, -1, "", "Many cores"}, record.c_str());
    }

    Redirector redirect(uint32_t number, Word a, Word b = {}, Word c = {})
    {
        call = {NAGI_FORWARD, number, {__u64(a.value), __u64(b.value), __u64(c.value)}};
        return {shadow, call, Topology(record, true)};
    }

    Descriptor open(const std::string& path, int flags = O_RDONLY, int directory = AT_FDCWD)
    {
        return Descriptor(redirect(SYS_openat, directory, path.c_str(), flags).open(1, flags).value());
    }

    std::string text_of(const std::string& path, int directory = AT_FDCWD)
    {
        const Descriptor file = open(path, O_RDONLY, directory);
        return file ? read_all(file.get()) : strerror(-file.get());
    }

    // Whether it exists, on which stat and both kinds of open must agree.
    bool has(const std::string& path)
    {
        struct stat facts {};
        const long result = redirect(SYS_newfstatat, AT_FDCWD, path.c_str(), &facts).look_up({1});
        EXPECT_THAT(result, testing::AnyOf(0, -ENOENT)) << path;
        for (const int flags : {O_RDONLY, O_PATH})
            EXPECT_EQ(std::min(open(path, flags).get(), 0), result) << path;
        return result == 0;
    }

    std::set<std::string> entries_of(const std::string& path)
    {
        const Descriptor directory = open(path);
        std::set<std::string> names;
        for (const auto& entry : fs::directory_iterator(Path::of_link_to(directory.get()).c_str()))
            names.insert(entry.path().filename());
        return names;
    }

    nagi_request call{};
    const std::string record = scratch + "record";
    const fs::path first_directory = fs::current_path();
};

TEST_F(Card, HasCpusThatTheHostLacks)
{
    plug_in(1001);
    EXPECT_EQ(text_of(cpus + "possible"), "0-1000\n");
    for (const std::string& folder :
         {cpus, nodes + "node0/", std::string("/sys/bus/cpu/devices/"), cpus + "../cpu/"}) {
        EXPECT_EQ(text_of(folder + "cpu1000/topology/core_id"), "1000\n") << folder;
        EXPECT_TRUE(has(folder + "cpu1000/node0/cpulist"));
        EXPECT_FALSE(has(folder + "cpu1001"));
    }
    EXPECT_EQ(text_of("cpu/cpu1000/online", open("/sys/devices/system").get()), "1\n");
    EXPECT_THAT(text_of("/proc/cpuinfo"),
                HasSubstr("processor\t: 1000\nmodel name\t: Many cores\ncpu MHz\t\t: 1200.050\n"));
}

TEST_F(Card, LacksWhatOnlyTheHostHas)
{
    plug_in(1);
    EXPECT_EQ(text_of(cpus + "online"), "0\n");
    for (const char* name : {"cpu1", "cpu1/topology/core_id", "cpu0/cache", "cpu0/uevent", "vulnerabilities"})
        EXPECT_FALSE(has(cpus + name));
    EXPECT_FALSE(has(nodes + "node0/numastat"));
    EXPECT_THAT(entries_of("/sys/bus/cpu/devices"), testing::ElementsAre("cpu0"));
    EXPECT_THAT(entries_of(nodes + "node0"),
                testing::ElementsAre("cpu0", "cpulist", "cpumap", "distance", "meminfo"));
}

TEST_F(Card, MasksHaveLinuxsForm)
{
    plug_in(37);
    EXPECT_EQ(text_of(nodes + "node0/cpumap"), "1f,ffffffff\n");
    EXPECT_EQ(text_of(cpus + "cpu33/topology/thread_siblings"), "02,00000000\n");
    plug_in(32);
    EXPECT_EQ(text_of(cpus + "cpu3/topology/package_cpus"), "ffffffff\n");
}

TEST_F(Card, ARelativeChangeOfDirectoryIsMadeOnce)
{
    plug_in(2);
    fs::current_path("/sys/devices/system");
    EXPECT_EQ(redirect(SYS_chdir, "cpu").change_directory(), 0);
    EXPECT_EQ(text_of("present"), "0-1\n");

    put("node/node/cpu0", "an ordinary file");
    fs::current_path(scratch);
    EXPECT_EQ(redirect(SYS_chdir, "node").change_directory(), 0);
    EXPECT_EQ(text_of("node/cpu0"), "an ordinary file");
}

} // namespace
} // namespace nagi::view
