#pragma once

#include "comm/llc/context/context.h"

namespace nagi::llc {

// Makes a context whose peers are the ranks of the launcher's job. Without a launcher, the job has one rank.
std::unique_ptr<Context> join_job();

} // namespace nagi::llc
