// mcjobs import, and the jobs that the other commands work on.
#pragma once

#include "tools/mcjobs/output.h"
#include "tools/mcjobs/read/dates.h"
#include "tools/mcjobs/store/schema.h"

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

// The stored jobs or, if there are inputs, just theirs.
class Jobs {
public:
    Jobs(const std::string& database, const Inputs& inputs, Filter filter);

    void each(const JobVisitor& visit) { each_job(database_, filter_, visit); }
    // From now on no import can come between two passes over them.
    void freeze() { database_.execute("BEGIN"); }

private:
    Database database_;
    Filter filter_;
};

} // namespace nagi::jobs
