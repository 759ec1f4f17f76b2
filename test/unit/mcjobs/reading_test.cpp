#include "test/unit/mcjobs/found.h"
#include "tools/mcjobs/text/text.h"

#include <fstream>
#include <random>

namespace nagi::jobs {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

auto refuses(const char* cause) { return ThrowsMessage<std::invalid_argument>(HasSubstr(cause)); }

double moment(const char* text, const char* zone = "UTC", double after = unknown)
{
    Numbers numbers;
    return Dates(zone).parse(text, numbers, after);
}

TEST(Numbers, HaveUnits)
{
    EXPECT_EQ(parse_quantity(Kind::Bytes, "20 GB"), 20e9);
    EXPECT_EQ(parse_quantity(Kind::Bytes, "1.5K"), 1536);
    EXPECT_EQ(parse_quantity(Kind::Rate, "64GB/s"), 64e9);
    EXPECT_EQ(parse_quantity(Kind::Flops, "128 GFLOPS"), 128e9);
    EXPECT_EQ(parse_quantity(Kind::Power, "12.7MW"), 12.7e6);
    EXPECT_EQ(parse_quantity(Kind::Energy, "2 kWh"), 7.2e6);
    EXPECT_EQ(parse_quantity(Kind::Share, "40%"), 0.4);
    EXPECT_EQ(parse_quantity(Kind::Count, "2K"), 2048);
    EXPECT_EQ(parse_quantity(Kind::Duration, "1h30m"), 5400);
    EXPECT_EQ(parse_quantity(Kind::Duration, "1-02:00:00"), 93600);
}

TEST(Numbers, ComeInEveryNotation)
{
    for (const char* text :
         {"1234.5", "1,234.5", "1.234,5", "1 234,5", "1'234.5", "1234,5", "1.2345E+3", "１２３４.５"})
        EXPECT_EQ(parse_quantity(Kind::Plain, text), 1234.5) << text;
    for (const char* text : {"1200", "1,200", "1.200", "1200.0"})
        EXPECT_EQ(parse_quantity(Kind::Count, text), 1200) << text;
}

TEST(Numbers, AreNeverGuessed)
{
    EXPECT_THAT([] { parse_quantity(Kind::Plain, "1,234"); }, refuses("ambiguous"));
    EXPECT_THAT([] { parse_quantity(Kind::Count, "4.000"); }, refuses("ambiguous"));
    EXPECT_THAT([] { parse_quantity(Kind::Plain, "12 34"); }, refuses("not a number"));
    EXPECT_THAT([] { parse_quantity(Kind::Plain, "1e999"); }, refuses("not a number"));
    EXPECT_THAT([] { parse_quantity(Kind::Plain, "-3"); }, refuses("negative"));
    EXPECT_THAT([] { parse_quantity(Kind::Share, "45"); }, refuses("percentage"));
    EXPECT_THAT([] { parse_quantity(Kind::Count, "2.5"); }, refuses("whole"));
    EXPECT_THAT([] { parse_quantity(Kind::Duration, "10:30"); }, refuses("hours, minutes and seconds"));
    EXPECT_THAT([] { restore_id("1.63E+05"); }, refuses("rounded"));
}

TEST(Numbers, HaveNoThousandsBeforeAnExponent)
{
    for (const DecimalMark mark : {DecimalMark::Unseen, DecimalMark::Point, DecimalMark::Comma})
        for (const char* text : {"1.200E+03", "1,200E+03", "1.2e3", "12E2"})
            EXPECT_EQ(Numbers(mark).quantity(Kind::Count, text), 1200) << text;
}

TEST(Numbers, CpuTimeMayBeCenturies) { EXPECT_EQ(parse_slurm_clock("100000-00:00:00"), 864e7); }

TEST(Dates, ComeInEverySpelling)
{
    for (const char* text :
         {"2024-03-14T15:09:00", "2024-03-14 15:09", "2024/03/14 15:09:00", "14.03.2024 15:09",
          "14/03/2024 15:09", "3/14/24 3:09 PM", "14 Mar 2024 15:09:00", "Mar 14, 2024 15:09",
          "20240314150900", "2.02403141509E+13", "1710428940", "1710428940000000000", "45365.63125",
          "2024-03-15T00:09:00+09:00", "2024-03-14T15:09:00.000Z"})
        EXPECT_EQ(moment(text), 1710428940) << text;
    EXPECT_EQ(format_time(1710428940.25), "2024-03-14T15:09:00.250000Z");
}

TEST(Dates, AreNeverGuessed)
{
    EXPECT_THAT([] { moment("01/02/2024 10:00"); }, refuses("--date-order"));
    EXPECT_THAT([] { moment("2.02403E+13"); }, refuses("lost digits"));
    for (const char* text : {"2023-02-29", "2024-03-14T25:00:00", "2024-03-14T15:09:00 JST", "soon"})
        EXPECT_THAT([&] { moment(text); }, refuses("not a date")) << text;
}

TEST(Dates, FollowDaylightSaving)
{
    const double summer = moment("2024-10-27T00:30:00Z"), winter = summer + 3600;
    EXPECT_EQ(moment("2024-10-27T02:30:00", "Europe/Berlin"), summer);
    EXPECT_EQ(moment("2024-10-27T02:30:00", "Europe/Berlin", summer + 1), winter);
}

TEST(Table, LearnsItsNotationFromLaterCells)
{
    const Found found = read({"Jobs in March", "", "Job ID;Start;Elapsed (h);Power [kW]",
                              "1;01/03/2024;1,500;2", "2;14/03/2024;1,250;0,5", "Total;;2,750;"});
    EXPECT_THAT(found.complaints, IsEmpty());
    ASSERT_EQ(found.jobs.size(), 2U);
    EXPECT_EQ(found.jobs[0].start, moment("2024-03-01"));
    EXPECT_EQ(found.jobs[0].elapsed, 5400);
    EXPECT_EQ(found.jobs[1].peak_power, 500);
}

TEST(Table, TakesOnlyUnitsThatItKnows)
{
    const Found found = read({"id,start,elapsed,nodes,energy", ",,-,-,-", "-,UTC,[min],count,(kWh)",
                              "1,2024-03-01,90,2,1", ",,h,,therm"});
    ASSERT_EQ(found.jobs.size(), 1U);
    EXPECT_THAT((std::vector{found.jobs[0].elapsed, found.jobs[0].energy}), ElementsAre(5400, 3.6e6));
    EXPECT_THAT(found.complaints, ElementsAre("5: energy: the unit 'therm' is unknown"));
}

TEST(Table, NamesTheLineAndTheColumn)
{
    const Found found =
        read({"id,name,nodes", "1,\"two", "lines\",x", "", "2,short", "3,ok,4", "4,\"open,4"});
    EXPECT_THAT(found.complaints,
                ElementsAre("2: nodes: 'x' is not a number", HasSubstr("5: it has 2 fields"),
                            HasSubstr("7: a quotation mark")));
    EXPECT_EQ(found.jobs.size(), 1U);
}

const Head sacct{"JobName|JobID|User|Start|Elapsed|TimelimitRaw|AllocTRES|State",
                 "a|b \"c|12|ada|2024-03-01T10:00:00|05:30|90|cpu=8,mem=1G,node=2|CANCELLED by 7",
                 "batch|12.batch||2024-03-01T10:00:00|05:30||cpu=4,node=1|CANCELLED",
                 "step|12.0||2024-03-01T10:00:00|05:00||cpu=8,node=2|CANCELLED",
                 "# no comment|13_4|bob|2024-03-01T11:00:00|00:10:00|UNLIMITED||RUNNING"};

TEST(Sacct, TakesAnyNameAndNoSteps)
{
    const Found found = read(sacct);
    EXPECT_THAT(found.complaints, IsEmpty());
    EXPECT_EQ(found.skips, 2);
    ASSERT_EQ(found.jobs.size(), 2U);
    const Job& job = found.jobs[0];
    EXPECT_EQ(job.name, "a|b \"c");
    EXPECT_EQ(job.state, "CANCELLED");
    EXPECT_THAT((std::vector{job.elapsed, job.walltime, job.procs, job.nodes}), ElementsAre(330, 5400, 8, 2));
    EXPECT_FALSE(known(found.jobs[1].elapsed));
}

TEST(Sacct, StepsSurviveASpreadsheet)
{
    const Found found = read({"12,ada,60", "12,,50", "12.1,,10", "13.0,bob,5"}, "JobID%20,User,ElapsedRaw");
    ASSERT_EQ(found.jobs.size(), 2U);
    EXPECT_EQ(found.jobs[0].elapsed, 60);
    EXPECT_EQ(found.jobs[1].job_id, "13");
}

TEST(Sacct, WithoutItsOptionsGetsAdvice)
{
    EXPECT_THAT([] { read({"12|ada|60"}); }, refuses("--columns"));
    EXPECT_THAT([] { read({"JobID    User", "-------- ----", "12       ada"}); }, refuses("--parsable2"));
    EXPECT_THAT([] { read({"JobID|Elapsed", "12.0|00:01:00"}); }, refuses("job steps"));
}

const Head pbs{
    "03/01/2024 10:00:00;Q;7.head;queue=batch",
    "03/01/2024 12:00:00;E;7.head;user=ada account=\"a b\" jobname=x;y ctime=100 start=160 end=260 "
    "exec_host=n1/0*4+n2/0*4+n2/1 resources_used.mem=2kb Resource_List.walltime=100:00:00 Exit_status=1",
    "03/01/2024 12:00:00;E;8[].head;user=ada ctime=100 end=260"};

TEST(Pbs, TakesEndRecords)
{
    const Found found = read(pbs);
    ASSERT_EQ(found.jobs.size(), 1U);
    const Job& job = found.jobs[0];
    EXPECT_THAT((std::vector{job.job_id, job.account, job.name, job.state}),
                ElementsAre("7.head", "a b", "x;y", "FAILED"));
    EXPECT_THAT((std::vector{job.elapsed, job.walltime, job.nodes, job.procs, job.memory_bytes}),
                ElementsAre(100, 360000, 2, 9, 2048));
}

TEST(Pbs, SizesAJobHoweverItAsked)
{
    const auto size = [](const std::string& attributes) {
        const Job job = read({"03/01/2024 12:00:00;E;7;start=1 end=2 " + attributes}).jobs.at(0);
        return std::vector{job.nodes, job.procs, job.gpus};
    };
    EXPECT_THAT(size("exec_host=a/0-3,8,10-11+b/5 exec_gpus=a-gpu/0-1+b-gpu/3"), ElementsAre(2, 8, 3));
    EXPECT_THAT(size("exec_host=a/0-3 Resource_List.ncpus=8"), ElementsAre(1, 4, 0));
    EXPECT_THAT(size("exec_host=a/0 Resource_List.ncpus=8"), ElementsAre(1, 8, 0));
    EXPECT_THAT(size("Resource_List.nodes=2:ppn=4:gpus=2:fast+n7:ppn=3"), ElementsAre(3, 11, 4));
    EXPECT_THAT(size("Resource_List.nodect=2:ppn=24:gpu=4"), ElementsAre(2, 48, 8));
    EXPECT_THAT(size("exec_host=a/0*4+a/1*4 Resource_List.select=2:ncpus=4:ngpus=1"), ElementsAre(1, 8, 2));
}

const Head swf{"; UnixStartTime: 1000", "1 10 5 60 -1 -1 -1 8 -1 -1 1 3 1 -1 1 1 -1 -1",
               "1 10 5 20 8 -1 -1 8 -1 -1 2 3 1 -1 1 1 -1 -1", "2 20 5"};

TEST(Swf, CountsFromItsStartTime)
{
    const Found found = read(swf);
    EXPECT_THAT(found.complaints, ElementsAre("4: it has 3 fields, and SWF has 18"));
    ASSERT_EQ(found.jobs.size(), 1U);
    const Job& job = found.jobs[0];
    EXPECT_THAT((std::vector{job.submit, job.start, job.end, job.procs}), ElementsAre(1010, 1015, 1075, 8));
    EXPECT_FALSE(known(job.walltime));
}

const Head records{R"({"nagi_record":1,"host":"n","pid":1,"user":"ada","sta)",
                   R"({"nagi_record":1,"host":"n","pid":2,"user":"ada","start":1,"end":3,"new":{"end":[9]},)"
                   R"("cores":[2,3],"forwarded_calls":{"read":2,"openat":3}})",
                   R"({"pid":"x","nagi_record":2})",
                   R"({"nagi_record":1,"host":"n","pid":1,"user":"a","start":1})"};

TEST(Records, FailOneByOne)
{
    const Found found = read(records);
    EXPECT_THAT(found.complaints,
                ElementsAre(HasSubstr("1: bad JSON"), HasSubstr("3: the record has version 2"),
                            "4: the record has no end"));
    ASSERT_EQ(found.jobs.size(), 1U);
    EXPECT_EQ(found.jobs[0].core_seconds, 4);
    EXPECT_EQ(found.jobs[0].forwarded_calls, 5);
    EXPECT_FALSE(known(found.jobs[0].local_calls));
}

TEST(Samples, FollowInfluxDbsHeader)
{
    const Head text{"name,time,jobid,value", "lustre,1710428940000000000,12,307"};
    const Found found = read_as(as_samples(text), text);
    ASSERT_EQ(found.samples.size(), 1U);
    EXPECT_EQ(found.samples[0].job_id, "12");
    EXPECT_EQ(found.samples[0].time, 1710428940);
    EXPECT_EQ(found.samples[0].rate, 307);
}

Head lines_of(const std::string& sample)
{
    std::ifstream file(SAMPLES "/" + sample);
    Head lines;
    for (std::string line; std::getline(file, line);)
        lines.push_back(line);
    return lines;
}

TEST(Formats, SurviveRandomDamage)
{
    std::vector samples{sacct, pbs, swf, records};
    for (const char* name : {"lsb.acct", "grid-engine.accounting", "grid-engine.jsonl", "sacct-25.05.json",
                             "torque-rerun-day2.log", "bar-before-names.sacct"})
        ASSERT_THAT(samples.emplace_back(lines_of(name)), testing::Not(IsEmpty()));
    std::mt19937 random(1);
    constexpr std::string_view debris = "|,;\t\"' =.-:/{}[]e019#\xff";
    size_t complaints = 0;
    for (int round = 0; round < 1000; ++round) {
        Head text = samples[round % samples.size()];
        for (int blow = 0; blow < 3; ++blow) {
            std::string& line = text[random() % text.size()];
            line.replace(random() % (line.size() + 1), random() % 8, random() % 3,
                         debris[random() % debris.size()]);
        }
        try {
            const Found found = read(text);
            complaints += found.complaints.size();
            for (const Job& job : found.jobs)
                EXPECT_FALSE(job.elapsed < 0 || job.procs < 0);
        } catch (const std::invalid_argument&) {
            ++complaints;
        }
    }
    EXPECT_GT(complaints, 300U);
}

TEST(Text, DefusingCanBeUndone)
{
    EXPECT_EQ(escape_formulas("=1+1; @x;\"-2"), "'=1+1; '@x;\"'-2");
    std::mt19937 random(1);
    for (int round = 0; round < 5000; ++round) {
        std::string text(random() % 8, ' ');
        for (char& letter : text)
            letter = "='; \"a"[random() % 6];
        EXPECT_EQ(unescape_formulas(escape_formulas(text)), text);
    }
}

} // namespace
} // namespace nagi::jobs
