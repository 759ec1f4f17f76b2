// The text of sacct when users put bars and line breaks in it, and the runs of one job.
#include "test/unit/mcjobs/found.h"
#include "tools/mcjobs/store/identity.h"
#include "tools/mcjobs/text/text.h"

#include <algorithm>
#include <random>

namespace nagi::jobs {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> users_of(const Found& found)
{
    std::vector<std::string> users;
    for (const Job& job : found.jobs)
        users.push_back(job.user);
    return users;
}

TEST(SacctText, ANameCannotBillAnotherUser)
{
    const Found found =
        read({"JobID|Constraints|Account|User|JobName", "1|amd|chem|ann|a", "2|amd|new|eve|chem|ann|b"});
    EXPECT_THAT(users_of(found), ElementsAre("ann"));
    EXPECT_THAT(found.complaints, ElementsAre(HasSubstr("3: a '|' in its text")));
}

TEST(SacctText, ALaterRowSettlesAnEarlierOne)
{
    const Found found = read({"JobID|Constraints|Account|User|JobName|MaxRSS", "1|amd|intel|chem|ann|a|",
                              "1.0||chem||x|1K", "2||chem|ann|b|"});
    EXPECT_THAT(users_of(found), ElementsAre("ann", "ann"));
    EXPECT_EQ(found.jobs.back().memory_bytes, 1024);
}

TEST(SacctText, AnEmptyLastCellIsNoClosingBar)
{
    EXPECT_THAT(users_of(read({"JobID|JobName|User|MaxRSS", "1|a|b|ann|"})), ElementsAre("ann"));
    EXPECT_THAT(users_of(read({"JobID|JobName|User|", "1|a|b|ann|"})), ElementsAre("ann"));
    EXPECT_THAT(users_of(read({"1|a|ann|", "2|a|b|ben|"}, "JobID,JobName,User")), ElementsAre("ann", "ben"));
}

TEST(SacctText, ALineInsideANameIsNoJob)
{
    const Found found = read({"JobID|User|JobName|Elapsed", "1|ann|x", "2|ben|y|99:00:00", "|00:01:00"});
    EXPECT_THAT(found.complaints, IsEmpty());
    ASSERT_THAT(users_of(found), ElementsAre("ann"));
    EXPECT_EQ(found.jobs[0].elapsed, 60);
}

TEST(SacctText, ADamagedRowDoesNotVanishIntoAName)
{
    const Found found = read({"JobID|User|NNodes|JobName", "1|ann|1|a", "2|ben|many|b", "3|be",
                              "sacct: error: timeout", "JobID|Account|NNodes|JobName"});
    EXPECT_THAT(users_of(found), ElementsAre("ann"));
    EXPECT_EQ(found.complaints.size(), 4U);
    EXPECT_THAT(users_of(read({"JobID|JobName|User|NNodes", "1|a|ann", "2|b|ben|1", "junk"})),
                ElementsAre("ben"));
}

// Whatever the columns' order and the text, a row is read rightly or refused. It is never misread.
TEST(SacctText, IsNeverMisread)
{
    std::mt19937 random(1);
    const auto text = [&] {
        constexpr auto pieces =
            std::to_array({"a", "run b", "|", "|", "\n", "\r", "\"", "# ", "chem", "ann"});
        std::string out = "x";
        for (unsigned count = random() % 5; count > 0; --count)
            out += pieces[random() % pieces.size()];
        return out;
    };
    size_t whole = 0;
    constexpr size_t rounds = 400;
    for (size_t round = 0; round < rounds; ++round) {
        Row names{"User", "Account", "Start", "Elapsed", "NNodes", "State", "JobName", "SubmitLine"};
        std::shuffle(names.begin(), names.end(), random);
        std::string file = "JobID";
        for (const std::string& name : names)
            file += '|' + name;
        for (int id = 1; id <= 4; ++id) {
            const std::map<std::string, std::string> cells{
                {"User", id % 2 ? "ann" : "ben"},   {"Account", "chem"},
                {"Start", "2025-03-03T08:00:00"},   {"Elapsed", "01:00:00"},
                {"NNodes", std::to_string(id)},     {"State", "COMPLETED"},
                {"JobName", id > 2 ? text() : "a"}, {"SubmitLine", id > 2 ? text() : "b"}};
            file += '\n' + std::to_string(id);
            for (const std::string& name : names)
                file += '|' + cells.at(name);
        }
        const auto lines = split(file, "\n");
        const Found found = read({lines.begin(), lines.end()});
        for (const Job& job : found.jobs) {
            EXPECT_EQ(job.nodes, std::stod(job.job_id)) << file;
            EXPECT_EQ(job.user + job.account + job.state,
                      std::stoi(job.job_id) % 2 ? "annchemCOMPLETED" : "benchemCOMPLETED")
                << file;
        }
        EXPECT_EQ(found.jobs.size() == 4, found.complaints.empty()) << file;
        whole += found.jobs.size() == 4;
    }
    EXPECT_GT(whole, rounds * 8 / 10);
}

TEST(SacctText, WhatAJobGotCountsBeforeWhatItAskedFor)
{
    const Found found = read(
        {"JobID|ReqCPUS|AllocTRES", "1|1|cpu=128,gres/gpu:a=1,gres/gpu:b=2,gres/gpuutil=90,node=1", "2|4|"});
    ASSERT_EQ(found.jobs.size(), 2U);
    EXPECT_THAT((std::vector{found.jobs[0].procs, found.jobs[0].gpus, found.jobs[1].procs}),
                ElementsAre(128, 3, 4));
}

// Runs of equal length, whole hours apart, are imported in any order, and then again in other zones.
TEST(Runs, AreStoredOnceEach)
{
    std::mt19937 random(1);
    for (int round = 0; round < 100; ++round) {
        const double length = 3600.0 * static_cast<double>(1 + random() % 4),
                     wait = 900.0 * static_cast<double>(random() % 2);
        const bool resubmitted = round % 2 == 0; // Slurm's way; PBS keeps the first submission
        std::vector<Job> stored;
        for (int import = 0; import < 30; ++import) {
            Job job;
            job.nodes = static_cast<double>(random() % 5); // marks the run
            job.source = resubmitted ? "sacct" : "pbs";
            job.zone_offset =
                resubmitted ? 3600.0 * static_cast<double>(stored.size() < 5 ? 0 : random() % 5) : unknown;
            const double origin = 1e9 - known_or(job.zone_offset, 0);
            job.start = origin + job.nodes * (length + wait) + wait;
            job.submit = resubmitted ? job.start - wait : origin;
            job.elapsed = length;
            job.end = job.start + length;
            job.state = "REQUEUED";
            const std::optional<size_t> same = find_same_run(job, stored);
            const auto right = std::find_if(stored.begin(), stored.end(),
                                            [&](const Job& run) { return run.nodes == job.nodes; });
            ASSERT_EQ(same.value_or(stored.size()), static_cast<size_t>(right - stored.begin())) << round;
            (same ? *right : stored.emplace_back()) = job;
        }
    }
}

} // namespace
} // namespace nagi::jobs
