// The processes that keep an instance from being destroyed.
#pragma once

#include "ihk/lib/pool.h"

namespace nagi::ihk {

// Waits a second for them to go, and then throws with their pids.
void require_unused(const Indices& instances, std::string_view advice);

// Kills the processes that have it open. Jobs do not: a shutdown ends those.
void kill_holders(const std::string& device);

} // namespace nagi::ihk
