// The ioctl PROCMAP_QUERY, which asks /proc/PID/maps about one address.
#pragma once

#include "mcexec/proxy/view/files.h"

namespace nagi::view {

// Gives nothing for any other ioctl, or on any other file.
std::optional<long> answer_maps_query(Shadow& shadow, const nagi_request& call);

} // namespace nagi::view
