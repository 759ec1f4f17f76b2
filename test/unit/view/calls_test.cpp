// Calls on the host's own /proc and /sys, with a record that knows one more CPU.
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "mcexec/proxy/view/redirect.h"
#include "mcexec/proxy/view/view.h"
#include "test/unit/view/fake_lwk.h"

namespace nagi::view {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::StartsWith;

const std::string cpus = "/sys/devices/system/cpu";

nagi_request request(uint32_t number, Word a = {}, Word b = {}, Word c = {}, Word d = {})
{
    return {NAGI_FORWARD, number, {__u64(a.value), __u64(b.value), __u64(c.value), __u64(d.value)}};
}

size_t open_descriptors() { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); }

class Calls : public ViewTest {
protected:
    Calls()
    {
        lwk.machine = {{1024}, {256}, {}};
        put("record" + cpus + "/online", "0-999\n");
        put("record" + cpus + "/cpu0/uevent", "");
        put("record" + cpus + "/cpu999/topology/core_id", "42\n");
        put("record/proc/cpuinfo", "processor : 999\n");
        fs::create_symlink("../../../../bus/cpu", record + cpus + "/cpu999/subsystem");
        for (const char* place_holder : {"", "/cpu0/uevent"})
            fs::permissions(record + cpus + place_holder, fs::perms::sticky_bit, fs::perm_options::add);
    }

    ~Calls() override
    {
        fs::current_path(first_directory);
        EXPECT_EQ(open_descriptors(), first_descriptors);
    }

    Redirector redirect(const nagi_request& call) { return {shadow, call, Topology(record)}; }

    Descriptor open(const std::string& path, int directory = AT_FDCWD, int flags = O_RDONLY)
    {
        return Descriptor(
            redirect(request(SYS_openat, directory, path.c_str(), flags)).open(1, flags).value());
    }

    std::string text_of(const std::string& path, int directory = AT_FDCWD)
    {
        const Descriptor file = open(path, directory);
        return file ? read_all(file.get()) : strerror(-file.get());
    }

    std::string name_of(const Descriptor& file)
    {
        const std::string link = "/proc/self/fd/" + std::to_string(file.get());
        std::array<char, 200> name{};
        redirect(request(SYS_readlinkat, AT_FDCWD, link.c_str(), name.data(), name.size())).read_link(1);
        return name.data();
    }

    long change_directory(const std::string& path)
    {
        return redirect(request(SYS_chdir, path.c_str())).change_directory();
    }

    long call(const nagi_request& call)
    {
        const std::optional<long> result = serve(shadow, call);
        return result ? *result : shadow.forward(call);
    }

    const std::string record = scratch + "record";
    const fs::path first_directory = fs::current_path();
    const size_t first_descriptors = open_descriptors();
};

const std::string partition = "MemTotal:           4096 kB\n";

TEST_F(Calls, AViewIsReachedByEverySpelling)
{
    fs::create_symlink("/proc/meminfo", scratch + "link");
    const Descriptor proc = open("/proc");
    EXPECT_THAT(text_of("/proc/meminfo"), StartsWith(partition));
    EXPECT_THAT(text_of("//proc/self/.././meminfo"), StartsWith(partition));
    EXPECT_THAT(text_of("meminfo", proc.get()), StartsWith(partition));
    EXPECT_THAT(text_of(scratch + "link"), StartsWith(partition));

    const open_how how{O_RDONLY, 0, RESOLVE_BENEATH};
    const Descriptor beneath(call(request(SYS_openat2, proc.get(), "meminfo", &how, sizeof how)));
    EXPECT_THAT(read_all(beneath.get()), StartsWith(partition));
}

TEST_F(Calls, AViewsDescriptorIsLikeLinuxs)
{
    const int lowest = Descriptor(dup(0)).get();
    const Descriptor file = open("/proc/meminfo");
    EXPECT_EQ(file.get(), lowest);
    EXPECT_EQ(fcntl(file.get(), F_GETFD), 0);
    EXPECT_EQ(fcntl(open("/proc/meminfo", AT_FDCWD, O_CLOEXEC).get(), F_GETFD), FD_CLOEXEC);
    EXPECT_EQ(linux_call(SYS_write, file.get(), "x", 1), -EBADF);
    EXPECT_EQ(name_of(file), "/proc/meminfo");

    struct statfs system = {};
    EXPECT_EQ(call(request(SYS_fstatfs, file.get(), &system)), 0);
    EXPECT_EQ(system.f_type, PROC_SUPER_MAGIC);
}

TEST_F(Calls, ReadingFromTheStartAgainGivesNewText)
{
    const Descriptor copy(dup(open("/proc/meminfo").get()));
    lwk.machine.free_pages[0] = 1;
    EXPECT_EQ(call(request(SYS_lseek, copy.get(), 0, SEEK_SET)), 0);
    EXPECT_THAT(read_all(copy.get()), HasSubstr("MemFree:               4 kB\n"));

    lwk.machine.free_pages[0] = 2;
    std::array<char, 100> start{};
    EXPECT_EQ(call(request(SYS_pread64, copy.get(), start.data(), 99, 0)), 99);
    EXPECT_THAT(start.data(), HasSubstr("MemFree:               8 kB\n"));
}

TEST_F(Calls, ALimitOnFileSizeDoesNotKillTheReader)
{
    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit none{0, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
    const std::string text = text_of("/proc/meminfo");
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_THAT(text, StartsWith(partition));
}

TEST_F(Calls, OurThreadsFilesAreCorrectedAndALinuxProcesssAreNot)
{
    lwk.threads[gettid()].affinity.words[15] = 1;
    EXPECT_THAT(text_of("/proc/self/status"), HasSubstr("Cpus_allowed_list:\t960\n"));
    EXPECT_THAT(text_of("/proc/thread-self/status"), HasSubstr("Cpus_allowed_list:\t960\n"));
    const Descriptor parent = open("/proc/" + std::to_string(getppid()) + "/status");
    EXPECT_EQ(fcntl(parent.get(), F_GET_SEALS), -1);
}

TEST_F(Calls, OrdinaryPathsNeverDisturbTheLwk)
{
    put("proc/meminfo", "");
    fs::create_symlink("loop", scratch + "loop");
    fs::create_symlink("nothing", scratch + "dangling");
    EXPECT_EQ(text_of(scratch + "proc/meminfo"), "");
    EXPECT_EQ(open(scratch + "topology/core_id").get(), -ENOENT);
    EXPECT_EQ(open(scratch + "dangling").get(), -ENOENT);
    EXPECT_EQ(open(scratch + "loop").get(), -ELOOP);
    EXPECT_EQ(open(std::string(5000, '/')).get(), -ENAMETOOLONG);
    EXPECT_EQ(open("").get(), -ENOENT);
    EXPECT_EQ(call(request(SYS_openat, AT_FDCWD, nullptr, O_RDONLY)), -EFAULT);
    EXPECT_EQ(lwk.inquiries, 0);
}

TEST_F(Calls, SysinfoGivesThePartitionsMemory)
{
    struct sysinfo info = {};
    EXPECT_EQ(call(request(SYS_sysinfo, &info)), 0);
    EXPECT_EQ(info.totalram * info.mem_unit, 4 << 20);
    EXPECT_EQ(info.freeram * info.mem_unit, 1 << 20);
    EXPECT_GT(info.procs, 0);
    EXPECT_EQ(call(request(SYS_sysinfo, nullptr)), -EFAULT);
}

TEST_F(Calls, TheRecordReplacesLinuxsFiles)
{
    EXPECT_EQ(text_of(cpus + "/online"), "0-999\n");
    EXPECT_EQ(text_of("/sys/bus/cpu/devices/cpu0/../online"), "0-999\n");
    EXPECT_EQ(text_of("/proc/cpuinfo"), "processor : 999\n");
    EXPECT_EQ(name_of(open("/proc/cpuinfo")), "/proc/cpuinfo");
}

TEST_F(Calls, WhatLinuxHasDroppedIsFoundByEverySpelling)
{
    fs::create_symlink(cpus + "/cpu999/topology", scratch + "folder");
    fs::create_symlink("folder/core_id", scratch + "file");
    EXPECT_EQ(text_of(cpus + "/cpu999/topology/core_id"), "42\n");
    EXPECT_EQ(text_of("cpu999//topology/./core_id", open(cpus).get()), "42\n");
    EXPECT_EQ(text_of("core_id", open(cpus + "/cpu999/topology/").get()), "42\n");
    EXPECT_EQ(text_of(scratch + "folder/core_id"), "42\n");
    EXPECT_EQ(text_of(scratch + "file"), "42\n");
    EXPECT_EQ(open(cpus + "/cpu999/topology/die_id").get(), -ENOENT);

    struct stat facts = {};
    EXPECT_EQ(redirect(request(SYS_newfstatat, AT_FDCWD, (scratch + "folder").c_str(), &facts)).look_up({1}),
              0);
    EXPECT_TRUE(S_ISDIR(facts.st_mode));
}

TEST_F(Calls, ALinkInTheRecordIsFollowedAsLinuxWould)
{
    fs::create_symlink("cpu999", record + cpus + "/cpu998");
    const Descriptor file = open(cpus + "/cpu998/topology/core_id");
    EXPECT_EQ(name_of(file), cpus + "/cpu999/topology/core_id");
    EXPECT_EQ(open(cpus + "/cpu998/topology/die_id").get(), -ENOENT);
    EXPECT_EQ(open(cpus + "/cpu997/topology/../../cpu999/topology/core_id").get(), -ENOENT);
}

TEST_F(Calls, PathsLeadOutOfARecordedDirectoryAgain)
{
    const Descriptor topology = open(cpus + "/cpu999/topology");
    const auto is_linuxs = [&](const std::string& path) {
        struct statfs system = {};
        return fstatfs(open(path, topology.get()).get(), &system) == 0 && system.f_type == SYSFS_MAGIC;
    };
    EXPECT_TRUE(is_linuxs("../.."));
    EXPECT_TRUE(is_linuxs("../../possible"));
    EXPECT_TRUE(is_linuxs("../../cpu0/uevent"));
    EXPECT_TRUE(is_linuxs("../subsystem/devices"));
    EXPECT_THAT(text_of("../../../../../../proc/meminfo", topology.get()), StartsWith(partition));
}

TEST_F(Calls, ARecordedDirectoryCanBeTheWorkingOne)
{
    ASSERT_EQ(change_directory(cpus + "/cpu999/topology"), 0);
    EXPECT_EQ(text_of("core_id"), "42\n");
    std::array<char, 100> name{};
    EXPECT_EQ(redirect(request(SYS_getcwd, name.data(), 5)).get_directory(), -ERANGE);
    redirect(request(SYS_getcwd, name.data(), name.size())).get_directory();
    EXPECT_EQ(name.data(), cpus + "/cpu999/topology");

    ASSERT_EQ(change_directory("../../.."), 0);
    EXPECT_EQ(fs::current_path(), "/sys/devices/system");
}

TEST_F(Calls, TheTopOfTheRecordIsNotTakenForTheRoot)
{
    EXPECT_EQ(name_of(open(record)), record);
    EXPECT_EQ(name_of(open("proc", open(record).get())), record + "/proc");
}

} // namespace
} // namespace nagi::view
