// Given Linux's text and the LWK's facts, what the program reads.
#include <linux/mempolicy.h>
#include <sys/mman.h>

#include <random>

#include "mcexec/proxy/view/bits.h"
#include "test/unit/view/fake_lwk.h"

namespace nagi::view {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr uint32_t read_write = PROT_READ | PROT_WRITE;

std::string entry(const std::string& start, const std::string& name)
{
    return start + std::string(73 - start.size(), ' ') + name + '\n';
}

std::string window(const std::string& range)
{
    return entry(range + " rw-s 00000000 00:2a 9 ", "anon_inode:nagi-window");
}

std::string fields(const std::string& rss, const std::string& anonymous, const std::string& flags)
{
    return "Size:                  8 kB\nRss:            " + rss + " kB\nPss:            " + rss +
           " kB\nAnonymous:      " + anonymous + " kB\nAnonHugePages:         0 kB\nLocked:         " + rss +
           " kB\nTHPeligible:           0\nVmFlags: " + flags + '\n';
}

const std::string program = entry("00400000-00402000 r-xp 00000000 fe:00 12 ", "/home/a b/nagi-window");
const std::string vdso = entry("7ffff7fc0000-7ffff7fc2000 r-xp 00000000 00:00 0 ", "[vdso]");
const std::string heap = entry("00600000-00a00000 rw-p 00000000 00:00 0 ", "[heap]");
const std::string guard = "20000000-20001000 ---p 00000000 00:00 0 \n";
const std::string stack = entry("555500000000-555500021000 rw-p 00000000 00:00 0 ", "[stack]");

class Texts : public ViewTest {
protected:
    Texts()
    {
        lwk.process = {};
        lwk.process.window_end = 0x5555'0010'0000;
        lwk.process.mapped = lwk.process.peak_mapped = 4240 << 10;
        lwk.process.resident = 3072 << 10;
        lwk.process.peak_resident = 5000 << 10;
        lwk.process.data = 4096 << 10;
        lwk.process.stack = 132 << 10;
        lwk.regions = {
            {0x400000, 0x402000, PROT_READ | PROT_EXEC, NAGI_REGION_MIRROR},
            {0x600000, 0xa00000, read_write, NAGI_REGION_HEAP | NAGI_REGION_LOCKED},
            {0x20000000, 0x20001000, PROT_NONE, 0},
            {0x555500000000, 0x555500021000, read_write, NAGI_REGION_STACK | NAGI_REGION_GROWS_DOWN}};
        lwk.resident[0x600000] = {
            3 << 20, 2 << 20, 0, 0, 0, {MPOL_INTERLEAVE, 0, 0b101}, {2 << 20, 0, 1 << 20}};
        lwk.threads[7].affinity = {{0b1100, 1}};
        lwk.threads[7].cpu = 3;
        lwk.threads[7].running = 1;
        lwk.machine = {{1024, 0, 2048}, {256, 0, 2048}, {}};

        const std::string proxy =
            entry("7ffff7000000-7ffff7020000 r-xp 00000000 fe:00 5 ", "/lib/nagi/proxy");
        const std::string proxy_stack = entry("7ffffffde000-7ffffffff000 rw-p 00000000 00:00 0 ", "[stack]");
        const std::string low = window("00010000-00400000");
        const std::string high = window("00402000-555500100000");
        const std::string touched = fields("    3000", "       0", "rd wr sh ");
        put("maps", low + program + high + proxy + vdso + proxy_stack);
        put("smaps", low + touched + program + fields("       8", "       4", "rd ex lo lf mr ") + high +
                         touched + proxy + touched + vdso + fields("       4", "       0", "rd ex ") +
                         proxy_stack + touched);
    }
};

TEST_F(Texts, MapsShowsTheProgramAndNeitherWindowNorProxy)
{
    EXPECT_EQ(render(write_maps, "maps"), program + heap + guard + stack + vdso);
}

TEST_F(Texts, TheStackIsOneMappingWithItsStrings)
{
    lwk.regions = {{0x5554ffff0000, 0x555500000000, PROT_READ, NAGI_REGION_STACK},
                   {0x555500000000, 0x555500020000, read_write, NAGI_REGION_STACK},
                   {0x555500020000, 0x555500021000, read_write, NAGI_REGION_STACK | NAGI_REGION_MIRROR}};
    put("maps", "555500020000-555500021000 rw-p 00000000 00:00 0 \n" + vdso);
    EXPECT_EQ(render(write_maps, "maps"),
              "5554ffff0000-555500000000 r--p 00000000 00:00 0 \n" + stack + vdso);
}

TEST_F(Texts, ACardsVdsoStandsInForLinuxs)
{
    lwk.regions = {
        {0x555500030000, 0x555500031000, PROT_READ | PROT_EXEC, NAGI_REGION_MIRROR | NAGI_REGION_VDSO}};
    put("maps",
        entry("555500030000-555500031000 r-xp 00012000 fe:00 13 ", "/usr/lib/nagi/nagi-proxy") + vdso);
    EXPECT_EQ(render(write_maps, "maps"),
              entry("555500030000-555500031000 r-xp 00000000 00:00 0 ", "[vdso]"));
}

TEST_F(Texts, MapsOfAnExitedThreadIsEmpty)
{
    put("maps", "");
    EXPECT_EQ(render(write_maps, "maps"), "");
}

// As when other threads map and unmap between the questions to the two kernels.
TEST_F(Texts, MapsRisesWithoutOverlapEvenIfTheKernelsDisagree)
{
    std::mt19937 random(2);
    const auto ranges = [&](const auto& add) {
        for (uint64_t end = 0x10000; end < 0x300000;) {
            const uint64_t start = end + random() % 3 * page_size;
            end = start + (1 + random() % 5) * page_size;
            add(start, end);
        }
    };
    for (int round = 0; round < 10; ++round) {
        std::ostringstream maps;
        ranges([&](uint64_t start, uint64_t end) {
            maps << std::hex << start << '-' << end << " r--p 00000000 fe:00 1   /file\n";
        });
        put("maps", maps.str());
        lwk.regions.clear();
        ranges([&](uint64_t start, uint64_t end) {
            lwk.regions.push_back({start, end, PROT_READ, static_cast<uint32_t>(random() % 2)});
        });

        std::istringstream shown(render(write_maps, "maps"));
        uint64_t last_end = 0;
        for (std::string line; std::getline(shown, line);) {
            const uint64_t start = std::stoul(line, nullptr, 16);
            ASSERT_GE(start, last_end) << line;
            last_end = std::stoul(line.substr(line.find('-') + 1), nullptr, 16);
            ASSERT_GT(last_end, start) << line;
        }
        EXPECT_GT(last_end, 0x2f0000);
    }
}

TEST_F(Texts, MapsListsEveryRegionOfMany)
{
    lwk.regions.clear();
    for (uint64_t page = 0x1000; page < 0x1000 + 2 * 1000; page += 2)
        lwk.regions.push_back({page * page_size, (page + 1) * page_size, PROT_READ, 0});
    EXPECT_EQ(std::ranges::count(render(write_maps, "maps"), '\n'), 1002);
}

TEST_F(Texts, SmapsHasLinuxsFieldsAndTheProgramsLocks)
{
    const std::string smaps = render(write_smaps, "smaps");
    EXPECT_THAT(smaps, HasSubstr(heap + "Size:               4096 kB\n"
                                        "Rss:                3072 kB\n"
                                        "Pss:                3072 kB\n"
                                        "Anonymous:          3072 kB\n"
                                        "AnonHugePages:      2048 kB\n"
                                        "Locked:             3072 kB\n"
                                        "THPeligible:           1\n"
                                        "VmFlags: rd wr mr mw me lo ac sd \n"));
    EXPECT_THAT(
        smaps,
        HasSubstr("Locked:                0 kB\nTHPeligible:           0\nVmFlags: rd ex mr \n" + heap));
    EXPECT_THAT(smaps, Not(HasSubstr("3000")));
}

TEST_F(Texts, RollupSumsWhatSmapsShows)
{
    put("smaps_rollup", "heading\nRss: 9 kB\nPss_Anon: 9 kB\nPss_File: 9 kB\nPss_Shmem: 0 kB\n");
    EXPECT_EQ(render(write_smaps_rollup, "smaps_rollup"),
              entry("00400000-7ffff7fc2000 ---p 00000000 00:00 0 ", "[rollup]") +
                  "Rss:                3084 kB\nPss_Anon:           3076 kB\n"
                  "Pss_File:              8 kB\nPss_Shmem:             0 kB\n");
}

TEST_F(Texts, NumaMapsGivesPolicyAndPlacement)
{
    put("numa_maps", "00010000 default file=anon_inode:nagi-window\n00400000 local file=/a mapped=2 N0=2\n"
                     "00402000 default file=anon_inode:nagi-window\n7ffff7000000 default file=/proxy\n"
                     "7ffff7fc0000 default\n7ffffffde000 default stack\n");
    EXPECT_EQ(render(write_numa_maps, "numa_maps"),
              "00400000 default file=/a mapped=2 N0=2\n"
              "00600000 interleave:0,2 heap anon=768 dirty=768 N0=512 N2=256 kernelpagesize_kB=4\n"
              "20000000 default\n555500000000 default stack\n7ffff7fc0000 default\n");
}

TEST_F(Texts, StatusCountsAPageThatLinuxHasSeenOnce)
{
    const std::string groups = "Groups:\t" + std::string(20'000, '1') + '\n';
    lwk.process.stand_ins = 0x4e0;
    put("status",
        "Name:\tVmRSS:\nState:\tS (sleeping)\n" + groups +
            "VmSize:\t91625968976 kB\nVmHWM:\t   12000 kB\nVmRSS:\t   12000 kB\nRssAnon:\t       1 kB\n"
            "RssFile:\t   11995 kB\nRssShmem:\t       4 kB\nSigCgt:\t00000000000006e0\n"
            "Cpus_allowed:\tff,00000000,00000003\nCpus_allowed_list:\t0-1\n"
            "Mems_allowed:\t00000000,0000000f\nMems_allowed_list:\t0-3\nvoluntary_ctxt_switches:\t900\n");
    EXPECT_EQ(
        render(write_status, "status"),
        "Name:\tVmRSS:\nState:\tR (running)\n" + groups +
            "VmSize:\t    4248 kB\nVmHWM:\t    5012 kB\nVmRSS:\t    3084 kB\nRssAnon:\t    3076 kB\n"
            "RssFile:\t       4 kB\nRssShmem:\t       4 kB\nSigCgt:\t0000000000000200\n"
            "Cpus_allowed:\t01,00000000,0000000c\nCpus_allowed_list:\t2-3,64\n"
            "Mems_allowed:\t00000000,00000005\nMems_allowed_list:\t0,2\nvoluntary_ctxt_switches:\t900\n");
}

TEST_F(Texts, AMaskGrowsForACardWithMoreCpusThanTheHost)
{
    put("status", "Cpus_allowed:\t3\n");
    EXPECT_EQ(render(write_status, "status"), "Cpus_allowed:\t1,00000000,0000000c\n");
}

TEST_F(Texts, AStoppedThreadStaysStopped)
{
    put("status", "State:\tT (stopped)\n");
    EXPECT_EQ(render(write_status, "status"), "State:\tT (stopped)\n");
}

TEST_F(Texts, StatSurvivesAnyName)
{
    const auto stat = [](std::map<int, std::string> changed) {
        std::string text = "7 (a) S\n (b)";
        for (int field = 3; field <= 52; ++field)
            text += ' ' + changed.emplace(field, std::to_string(field)).first->second;
        return text + '\n';
    };
    lwk.process.stand_ins = 0x1'0000'0020;
    put("stat", stat({{3, "S"}}));
    EXPECT_EQ(render(write_stat, "stat"),
              stat({{3, "R"}, {23, "4349952"}, {24, "771"}, {34, "2"}, {39, "3"}}));
}

TEST_F(Texts, StatmAgreesWithStatus)
{
    put("statm", "22906492244 3000 2999 2 0 77 0\n");
    EXPECT_EQ(render(write_statm, "statm"), "1062 771 2 2 0 1057 0\n");
}

TEST_F(Texts, MeminfoIsThePartitions)
{
    const std::string kept =
        "VmallocTotal:   34359738367 kB\nHugePages_Total:       3\nHugepagesize:       2048 kB\n";
    put("meminfo",
        "MemTotal:       24681188 kB\nMemAvailable:   24276316 kB\nCached:           545640 kB\n" + kept);
    EXPECT_EQ(render(write_meminfo, "meminfo"),
              "MemTotal:          12288 kB\nMemAvailable:       9216 kB\nCached:                0 kB\n" +
                  kept);

    put("meminfo", "Node 0 MemTotal:       24681188 kB\nNode 0 MemUsed:          909316 kB\n");
    EXPECT_EQ(render(write_meminfo, "meminfo", 0),
              "Node 0 MemTotal:           4096 kB\nNode 0 MemUsed:            3072 kB\n");
}

TEST_F(Texts, CpuTimesIncludeTheCores)
{
    std::string sources;
    for (int source = 0; source < 9000; ++source)
        sources += " 0";
    lwk.machine.cores.words[15] = 0b101;
    lwk.cores = {{960, {2'000'000'000, 30'000'000, 5, 6}}, {962, {10'000'000, 0, 1, 1}}};
    put("stat", "cpu  1 2 3 4 5\ncpu961 1 2 3 4 5\nintr 10" + sources + "\nctxt 100\nbtime 9\n");
    const std::string text = render(write_cpu_times, "stat");
    EXPECT_THAT(text, testing::StartsWith("cpu  202 2 3 7 5\n"));
    EXPECT_THAT(text, testing::EndsWith("\ncpu960 200 0 0 3 0 0 0 0 0 0\ncpu961 1 2 3 4 5\n"
                                        "cpu962 1 0 0 0 0 0 0 0 0 0\nintr 16" +
                                        sources + "\nctxt 107\nbtime 9\n"));
}

TEST_F(Texts, AnyCpuListReadsBackTheSame)
{
    std::mt19937_64 random(3);
    for (int round = 0; round < 50; ++round) {
        nagi_cpu_mask cpus{};
        for (__u64& word : cpus.words)
            word = std::array<__u64, 3>{0, ~0ULL, random()}[random() % 3];
        const std::string list = capture([&](Output& out) { Bits(cpus).write_list(out); });
        ASSERT_THAT(parse_cpu_list(list).words, testing::ElementsAreArray(cpus.words)) << list;
    }
}

TEST_F(Texts, LinesOfAnyLengthAreCopiedOrSkippedWhole)
{
    std::string text;
    std::string every_other;
    const std::array lengths = {0, 8191, 8192, 1, 8193, 16384, 0, 0, 20000, 8192, 5};
    for (size_t index = 0; index < lengths.size(); ++index) {
        const std::string line = std::string(lengths[index], static_cast<char>('a' + index)) + '\n';
        text += line;
        every_other += index % 2 == 0 ? line : "";
    }
    put("long", text);
    const auto copy_every_other = [](const Subject& /*subject*/, int original, Output& out) {
        for (Lines lines(original); lines.next(); lines.next())
            lines.copy(out);
    };
    EXPECT_EQ(render(copy_every_other, "long"), every_other);
}

} // namespace
} // namespace nagi::view
