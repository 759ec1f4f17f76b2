// The report as it is put together. Each table goes both on the page and into the JSON.
#pragma once

#include "common/html.h"
#include "tools/mcjobs/text/output.h"

#include <span>

namespace nagi::jobs {

struct Document {
    html::Page page{"Job report"};
    Result result;

    // Tables with the same key become one array. The page leaves out the first `hidden` columns.
    void table(const std::string& key, const std::vector<Record>& records, size_t hidden = 0);
    // On the page alone.
    void show(std::span<const Record> records, size_t hidden = 0);
    void keep(const std::string& key, const std::vector<Record>& records);
};

// The percentage of the values that are at most x.
html::Series distribution(std::string name, std::span<const double> sorted);

} // namespace nagi::jobs
