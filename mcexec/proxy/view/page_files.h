// Files of /proc that are not read as one text. A process that has opened one pays a look at the descriptor
// for each of its reads and writes from then on.
#pragma once

#include "mcexec/proxy/view/files.h"

namespace nagi::view {

void watch_if_needed(Shadow& shadow, string_view opened_path);

// Makes a call that reads or writes, and adds the LWK's part.
long serve_watched(Shadow& shadow, const nagi_request& call);

// Gives nothing for a request that is not about a process's mappings.
std::optional<long> control_view(Shadow& shadow, const nagi_request& call);

} // namespace nagi::view
