// mcjobs list
#pragma once

#include "tools/mcjobs/model/job.h"

namespace nagi::jobs {

// Both print as they read, so memory does not grow with the number of jobs.
void list_as_json(Jobs& jobs);
void list_as_csv(Jobs& jobs);

} // namespace nagi::jobs
