// The database's tables, and reading jobs back from them.
//
// Each kind of source has its own table, and the view `jobs` joins them. So the order of imports
// does not matter, and a scheduler's log never overwrites what the LWK or a monitor measured.
#pragma once

#include "tools/mcjobs/model/job.h"
#include "tools/mcjobs/store/database.h"

namespace nagi::jobs {

inline constexpr int schema_version = 3;

// Creates the tables, or brings those of an older mcjobs up to date. Call it inside a transaction.
// Throws if the database belongs to another program or to a newer mcjobs.
void prepare_schema(Database& database);

// Joins what `each` makes of every field's quoted name and its position, from 1.
std::string for_fields(std::string_view separator,
                       const std::function<std::string(std::string_view, int)>& each);

struct Filter {
    std::string user, account, cluster;
    double from = unknown, to = unknown; // a job belongs to the period in which it ends
};

// A job's source is "record" if no log has timed it, and else empty.
// In the order of their import. It leaves an older database as it is, and so needs no right to write.
void each_job(Database& database, const Filter& filter, const JobVisitor& visit);

} // namespace nagi::jobs
