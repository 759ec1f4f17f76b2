// mcjobs report
#pragma once

#include "tools/mcjobs/report/document.h"
#include "tools/mcjobs/report/measures.h"

namespace nagi::jobs {

struct ReportSettings {
    NodePeaks peaks;
    size_t top = 25;
};

Document report(Jobs& jobs, const ReportSettings& settings);

// An older page stays until the new one is whole. "-" is the standard output.
void write_page(const html::Page& page, const std::string& path);

} // namespace nagi::jobs
