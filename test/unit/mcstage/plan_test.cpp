// Campaigns, rates and times, as people type them.
#include "common/duration.h"
#include "test/unit/mcstage/scratch.h"
#include "tools/mcstage/commands/plan.h"

namespace nagi::stage {
namespace {

TEST(Plan, ReadsEachSpellingOfACampaign)
{
    for (const char* words : {"5 PB every 10 hours", "5PB 10h", "5pb per 600 min", "5000 TB in 10:00:00",
                              "5PB/10h", "0.5 PB EVERY hour", "12 PB per day"})
        EXPECT_DOUBLE_EQ(parse_campaign(words).needed_bandwidth(), 5e15 / 36000) << words;
}

TEST(Plan, NamesWhatIsWrong)
{
    EXPECT_COMPLAINT(parse_campaign("5 PB"), "give a size and a time");
    EXPECT_COMPLAINT(parse_campaign("5 PB every 10"), "needs a unit");
    EXPECT_COMPLAINT(parse_campaign("5 XB every 10h"), "unknown unit 'XB'");
    EXPECT_COMPLAINT(parse_campaign("5 PB every 1,5h"), "comma");
    EXPECT_COMPLAINT(parse_bandwidth("100Gb/s"), "bits");
    EXPECT_COMPLAINT(parse_bandwidth("0"), "above 0");
}

TEST(Plan, ACycleLastsTheLongerOfComputingAndCopying)
{
    EXPECT_EQ(plan_text({5e15, 36000, 1000, 1e11}),
              "5 PB every 10 h needs 139 GB/s\n"
              "Each of 1000 nodes copies 139 MB/s, and writes 5 TB in each period\n"
              "At 100 GB/s the copying takes 13.9 h: a cycle lasts 13.9 h with staging and 23.9 h without\n");
}

TEST(Duration, ReadsUnitsAndClocks)
{
    EXPECT_DOUBLE_EQ(parse_duration("250 µs"), 250e-6);
    EXPECT_DOUBLE_EQ(parse_duration("1H30M"), 5400);
    EXPECT_DOUBLE_EQ(parse_duration("1-02:00:03"), 93603);
    EXPECT_DOUBLE_EQ(parse_duration("7", true), 7);
    for (const char* bad : {"", "7", "-1s", "1 2s", "10:00", "nan s", "1e99s", "1 fortnight"})
        EXPECT_COMPLAINT(parse_duration(bad), "bad time");
}

TEST(Duration, WhatIsPrintedReadsBack)
{
    for (double seconds = 1e-9; seconds < 1e9; seconds *= 1.37)
        EXPECT_NEAR(parse_duration(format_duration(seconds)) / seconds, 1, 0.005) << seconds;
}

} // namespace
} // namespace nagi::stage
