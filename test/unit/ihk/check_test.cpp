#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "admin/node.h"
#include "ihk/check/report.h"
#include "ihk/lib/linux_settings.h"

namespace nagi::ihk {
namespace {

using testing::HasSubstr;

class Inspection : public testing::Test {
protected:
    void SetUp() override
    {
        put("/proc/iomem", "00000000-00000fff : Reserved\n00001000-0009ffff : System RAM\n");
        put("/proc/cpuinfo", "model name\t: Chip\nflags\t\t: fpu smep tsc\n");
        put("/sys/devices/system/clocksource/clocksource0/current_clocksource",
            arch::clock_sources[0].data());
        put("/sys/devices/system/cpu/cpu5/online", "1\n");
        put_frequency("scaling_driver", "intel_pstate\n");
        put_frequency("scaling_available_governors", "performance powersave\n");
        put_frequency("scaling_max_freq", "3800000\n");
        put_frequency("cpuinfo_max_freq", "3800000\n");
    }

    void TearDown() override { std::filesystem::remove_all(root_); }

    void put(const std::string& path, const char* text) const
    {
        std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
        std::ofstream(root_ + path) << text;
    }

    void put_frequency(const std::string& name, const char* text) const
    {
        put("/sys/devices/system/cpu/cpu5/cpufreq/" + name, text);
    }

    std::string lines_with(Grade grade) const
    {
        std::string text;
        for (const Finding& finding : inspect_node(5, root_))
            text += finding.grade == grade ? as_text(finding) : "";
        return text;
    }

private:
    std::string root_ = testing::TempDir() + "nagi-node-" + std::to_string(getpid());
};

TEST_F(Inspection, ASoundNodeHasNothingWrong) { EXPECT_EQ(lines_with(Grade::Wrong), ""); }

TEST_F(Inspection, EachFaultGetsItsCure)
{
    put("/proc/iomem", "00000000-00000fff : System RAM\n0000f800-0009ffff : System RAM\n");
    put("/proc/cpuinfo", "flags\t\t: fpu sme\n");
    put("/sys/devices/system/clocksource/clocksource0/current_clocksource", "hpet\n");
    put("/sys/devices/system/cpu/cpu5/online", "");
    put_frequency("scaling_available_governors", "schedutil\n");
    for (const char* cure :
         {"mem_encrypt=off", arch::clock_cure, "CONFIG_HOTPLUG_CPU", "cpufreq_performance"})
        EXPECT_THAT(lines_with(Grade::Wrong), HasSubstr(cure));
    EXPECT_EQ(lines_with(Grade::Wrong).find("memmap=") != std::string::npos, arch::starts_in_low_memory);
}

TEST_F(Inspection, LimitsAndLockdownAreNoted)
{
    put_frequency("scaling_max_freq", "2000000\n");
    put("/sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
    EXPECT_THAT(lines_with(Grade::Note),
                testing::AllOf(HasSubstr("2000 of 3800 MHz"), HasSubstr("must be signed")));
}

TEST(Trial, ASlowCoreIsWrongOnRealHardware)
{
    EXPECT_EQ(judge_speed(5e6, 5.3e6, false).grade, Grade::Good);
    EXPECT_EQ(judge_speed(5e6, 19e6, false).grade, Grade::Wrong);
    EXPECT_EQ(judge_speed(5e6, 19e6, true).grade, Grade::Note);
}

TEST(Trial, AnEarlyWakeUpIsWrongEverywhere)
{
    EXPECT_EQ(judge_sleep(2e8, 2.001e8, false).grade, Grade::Good);
    EXPECT_EQ(judge_sleep(2e8, 14e8, false).grade, Grade::Wrong);
    EXPECT_EQ(judge_sleep(2e8, 14e8, true).grade, Grade::Note);
    EXPECT_EQ(judge_sleep(2e8, 1e8, true).grade, Grade::Wrong);
}

TEST(BusLocks, TheLastWordOfTheCommandLineDecides)
{
    EXPECT_FALSE(makes_bus_locks_fatal("root=/dev/sda1 ro"));
    EXPECT_TRUE(makes_bus_locks_fatal("ro split_lock_detect=fatal quiet"));
    EXPECT_FALSE(makes_bus_locks_fatal("split_lock_detect=fatal split_lock_detect=ratelimit:10"));
    EXPECT_FALSE(makes_bus_locks_fatal("no_split_lock_detect=fatal"));
}

} // namespace
} // namespace nagi::ihk
