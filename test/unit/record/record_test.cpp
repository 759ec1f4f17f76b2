#include <fcntl.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <random>

#include "mcexec/record/origin.h"
#include "mcexec/record/record_file.h"

namespace nagi::record {
namespace {

using Json = nlohmann::ordered_json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

Origin solver() { return {"node12", 4711, 1000, "ada", {"./solver", "-n", "512"}, "81234", 3, {4, 5, 6, 9}}; }

nagi_job_usage busy_usage()
{
    nagi_job_usage usage{};
    usage.wait_status = W_EXITCODE(7, 0);
    usage.cpu_ns = 7'500'000'000;
    usage.counters.bytes_read = 4096;
    usage.counters.linux_wait_ns = 750'000'000;
    usage.counters.interrupts = 4;
    usage.calls.all[SYS_read] = usage.calls.forwarded[SYS_read] = 35;
    usage.calls.all[SYS_mmap] = 210;
    usage.calls.forwarded[SYS_mmap] = 10;
    usage.calls.all[SYS_futex] = 9000;
    usage.memory.peak_total = 5 << 20;
    usage.memory.peak[0][NAGI_PAGE_SMALL] = 1 << 20;
    usage.memory.peak[63][NAGI_PAGE_LARGE] = 4 << 20;
    return usage;
}

Record record_of(const nagi_job_usage& usage, Origin origin = solver())
{
    Meter meter;
    meter.sample(4, usage);
    return meter.finish(std::move(origin), 1735689600.25);
}

// Each sample is (seconds, bytes so far).
Transfer reading_of(std::initializer_list<std::pair<double, uint64_t>> samples)
{
    Meter meter;
    nagi_job_usage usage{};
    for (const auto& [elapsed, bytes] : samples) {
        usage.counters.bytes_read = bytes;
        meter.sample(elapsed, usage);
    }
    return meter.finish({}, 0).read;
}

TEST(Json, HasTheDocumentedFields)
{
    EXPECT_EQ(Json::parse(to_json_line(record_of(busy_usage()))), Json::parse(R"({
        "nagi_record": 1, "host": "node12", "pid": 4711, "user": "ada", "uid": 1000,
        "command": ["./solver", "-n", "512"], "job_id": "81234", "rank": 3,
        "start": 1735689600.25, "end": 1735689604.25, "exit_code": 7, "cores": [4, 5, 6, 9],
        "user_seconds": 7.5, "peak_memory_bytes": 5242880,
        "memory": [{"node": 0, "page_size": 4096, "peak_bytes": 1048576},
                   {"node": 63, "page_size": 2097152, "peak_bytes": 4194304}],
        "read": {"bytes": 4096, "mean_rate": 1024, "peak_rate": 1024},
        "write": {"bytes": 0, "mean_rate": 0, "peak_rate": 0},
        "local_calls": {"futex": 9000, "mmap": 200}, "forwarded_calls": {"read": 35, "mmap": 10},
        "linux_wait_seconds": 0.75, "interrupts": 4})"));
}

TEST(Json, GivesASignalInPlaceOfTheExitCode)
{
    nagi_job_usage usage{};
    usage.wait_status = SIGSEGV | WCOREFLAG;
    const Json json = Json::parse(to_json_line(record_of(usage)));
    EXPECT_EQ(json["signal"], SIGSEGV);
    EXPECT_FALSE(json.contains("exit_code"));
}

TEST(Json, LeavesOutWhatIsNotKnown)
{
    nagi_job_usage usage{};
    usage.wait_status = -1;
    const Json json = Json::parse(to_json_line(record_of(usage, {})));
    for (const char* field : {"signal", "exit_code", "job_id", "rank"})
        EXPECT_FALSE(json.contains(field)) << field;
    EXPECT_TRUE(json["local_calls"].is_object());
}

TEST(Json, NamesAnUnknownCallByItsNumber)
{
    nagi_job_usage usage{};
    usage.calls.all[510] = 1;
    usage.calls.all[511] = 2;
    EXPECT_EQ(Json::parse(to_json_line(record_of(usage)))["local_calls"].dump(), R"({"511":2,"510":1})");
}

TEST(Json, AnyCommandStaysOneValidLine)
{
    std::mt19937 random(1);
    for (int round = 0; round < 100; ++round) {
        Record record;
        record.origin.command = {std::string(random() % 40, ' '), "a\"b\n\xff"};
        for (char& letter : record.origin.command[0])
            letter = static_cast<char>(1 + random() % 255);
        const std::string line = to_json_line(record);
        ASSERT_EQ(line.find('\n'), line.size() - 1);
        ASSERT_EQ(Json::parse(line)["command"][1], "a\"b\n\uFFFD");
    }
}

TEST(Json, CutsAHugeCommandShort)
{
    Record record;
    record.origin.command = {"prog", std::string(130'000, '\1'), std::string(130'000, '\2'), "last"};
    const std::string line = to_json_line(record);
    EXPECT_LE(line.size(), longest_line);
    EXPECT_GT(line.size(), longest_line / 2);
    EXPECT_EQ(Json::parse(line)["command"][0], "prog");
}

TEST(Rates, ThePeakIsTheBusiestSecond)
{
    const Transfer read = reading_of({{1, 100}, {2, 1000}, {3, 1000}, {4, 1200}});
    EXPECT_EQ(read.mean_rate, 300);
    EXPECT_EQ(read.peak_rate, 900);
}

TEST(Rates, ALateSampleSpreadsItsBytes) { EXPECT_EQ(reading_of({{1, 0}, {5, 800}}).peak_rate, 200); }

TEST(Rates, AShortLastIntervalIsNotMagnified)
{
    EXPECT_EQ(reading_of({{1, 0}, {2, 0}, {2.001, 500}}).peak_rate, 500);
}

TEST(Rates, ThePeakOfAShortJobIsItsMean) { EXPECT_EQ(reading_of({{0.25, 100}}).peak_rate, 400); }

TEST(Summary, GivesTheRecordInWords)
{
    EXPECT_EQ(to_summary(record_of(busy_usage())), R"(mcexec: ./solver -n 512 exited with status 7
  process          4711 of ada on node12
  job              81234
  rank             3
  cores            4-6,9
  elapsed          4 s
  CPU time         7.5 s
  waiting on Linux 750 ms
  peak memory      5 MiB
    node 0         1 MiB in pages of 4 KiB
    node 63        4 MiB in pages of 2 MiB
  read             4 KiB (mean 1 KiB/s, peak 1 KiB/s)
  written          0 B
  local calls      9200: futex 9000, mmap 200
  forwarded calls  45: read 35, mmap 10
  interrupts       4
)");
}

TEST(Summary, FitsATerminalAndDoesNotControlIt)
{
    nagi_job_usage usage{};
    std::fill_n(usage.calls.all, 200, 12345);
    Origin origin = solver();
    origin.command = {"\033[2J", std::string(5000, 'x')};
    std::istringstream summary(to_summary(record_of(usage, origin)));
    EXPECT_THAT(summary.str(), Not(HasSubstr("\033")));
    for (std::string line; std::getline(summary, line);)
        EXPECT_LE(line.size(), 100) << line;
}

Origin origin_with(std::initializer_list<std::pair<const char*, const char*>> variables)
{
    for (const char* name : {"SLURM_JOB_ID", "PBS_JOBID", "PJM_JOBID", "LSB_JOBID", "LSB_JOBINDEX", "JOB_ID",
                             "SGE_TASK_ID", "PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"})
        unsetenv(name);
    for (const auto& [name, value] : variables)
        setenv(name, value, 1);
    return find_origin({{0b1100, 1}}, {});
}

TEST(Origin, TakesTheFirstVariableThatIsSet)
{
    const Origin origin = origin_with({{"SLURM_JOB_ID", ""},
                                       {"PBS_JOBID", "7.head"},
                                       {"LSB_JOBID", "9"},
                                       {"PMI_RANK", "0"},
                                       {"SLURM_PROCID", "5"}});
    EXPECT_EQ(origin.job_id, "7.head");
    EXPECT_EQ(origin.rank, 0);
    EXPECT_THAT(origin.cores, ElementsAre(2, 3, 64));
}

TEST(Origin, NamesAnArraysElementAsTheLogDoes)
{
    EXPECT_EQ(origin_with({{"LSB_JOBID", "9"}, {"LSB_JOBINDEX", "0"}}).job_id, "9");
    EXPECT_EQ(origin_with({{"LSB_JOBID", "9"}, {"LSB_JOBINDEX", "4"}}).job_id, "9[4]");
    EXPECT_EQ(origin_with({{"JOB_ID", "42"}, {"SGE_TASK_ID", "undefined"}}).job_id, "42");
    EXPECT_EQ(origin_with({{"JOB_ID", "42"}, {"SGE_TASK_ID", "1"}}).job_id, "42[1]");
    EXPECT_EQ(origin_with({{"JOB_ID", "42"}}).job_id, std::nullopt);
}

TEST(Origin, LeavesOutARankThatIsNoNumber)
{
    for (const char* text : {"", "x", "3x", "-1", "99999999999"})
        EXPECT_EQ(origin_with({{"PMIX_RANK", text}}).rank, std::nullopt) << text;
}

TEST(Origin, NamesTheUserOrGivesDigits)
{
    EXPECT_EQ(user_name(0), getpwuid(0)->pw_name);
    EXPECT_EQ(user_name(2'123'456'789), "2123456789");
}

class File : public testing::Test {
protected:
    ~File() override { unlink(path.c_str()); }

    std::vector<std::string> lines() const
    {
        std::ifstream file(path);
        std::vector<std::string> all;
        for (std::string line; std::getline(file, line);)
            all.push_back(line);
        return all;
    }

    const std::string path = testing::TempDir() + "nagi-records-" + std::to_string(getpid());
};

TEST_F(File, WaitsForAnotherWritersLock)
{
    const int holder = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
    ASSERT_EQ(lockf(holder, F_LOCK, 0), 0);
    ASSERT_TRUE(write_all(holder, "first, in "));
    const pid_t writer = fork();
    if (writer == 0) {
        RecordFile(path).append("second\n");
        _exit(0);
    }
    usleep(100'000);
    ASSERT_TRUE(write_all(holder, "two parts\n"));
    close(holder);
    waitpid(writer, nullptr, 0);
    EXPECT_THAT(lines(), ElementsAre("first, in two parts", "second"));
}

TEST_F(File, TakesBackHalfALine)
{
    RecordFile file(path);
    file.append("first\n");
    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit small{10, before.rlim_max};
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    std::string complaint;
    try {
        file.append("this does not fit\n");
    } catch (const std::system_error& error) {
        complaint = error.what();
    }
    setrlimit(RLIMIT_FSIZE, &before);
    file.append("third\n");
    EXPECT_THAT(complaint, HasSubstr("which is unchanged: File too large"));
    EXPECT_THAT(lines(), ElementsAre("first", "third"));
}

TEST_F(File, NamesAPathThatCannotBeWritten)
{
    EXPECT_THAT([&] { RecordFile(path + "/below"); },
                ThrowsMessage<std::system_error>(HasSubstr(path + "/below: No such file")));
}

} // namespace
} // namespace nagi::record
