// mcjobs replay
#pragma once

#include "tools/mcjobs/replay/options.h"

namespace nagi::jobs {

// One record for each variant.
std::vector<Record> replay(Jobs& jobs, const std::vector<Variant>& variants, bool brief);

} // namespace nagi::jobs
