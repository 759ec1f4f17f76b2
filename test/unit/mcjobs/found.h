// What a reader makes of some lines.
#pragma once

#include "tools/mcjobs/read/readers.h"

#include <gmock/gmock.h>

namespace nagi::jobs {

struct Found : Sink {
    void job(Job& job) override { jobs.push_back(job); }
    void rank(RankRecord& record) override { jobs.push_back(record.job); }
    void sample(const Sample& sample) override { samples.push_back(sample); }
    void skipped() override { ++skips; }
    void bad_line(size_t line, std::string_view cause) override
    {
        complaints.push_back(std::to_string(line) + ": " + std::string(cause));
    }

    std::vector<Job> jobs;
    std::vector<Sample> samples;
    std::vector<std::string> complaints;
    int skips = 0;
};

inline Found read_as(const Format& format, const Head& text)
{
    Lines lines(text);
    Notation notation{Numbers(), Dates("UTC")};
    Found found;
    read_all(format, lines, notation, found);
    return found;
}

inline Found read(const Head& text, std::string_view columns = "")
{
    return read_as(detect_format(text, columns), text);
}

} // namespace nagi::jobs
