// mcjobs import, and the jobs that the other commands work on.
#pragma once

#include "tools/mcjobs/store/schema.h"
#include "tools/mcjobs/text/dates.h"
#include "tools/mcjobs/text/output.h"

namespace nagi::jobs {

struct Inputs {
    std::vector<std::string> files, io_read, io_write;
    std::string columns, cluster, timezone, encoding = "UTF-8";
    DateOrder date_order = DateOrder::Unseen;
    DecimalMark decimal = DecimalMark::Unseen;
    bool skip_bad = false;
};

// All or nothing. Bad lines go to the standard error, and then it throws unless it may skip them.
Result import_into(const std::string& database, const Inputs& inputs);

// Gives `work` the stored jobs or, if there are inputs, just theirs.
void with_jobs(const std::string& path, const Inputs& inputs, const Filter& filter,
               const std::function<void(Jobs&)>& work);

} // namespace nagi::jobs
