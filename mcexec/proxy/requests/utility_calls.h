// The system calls of a utility thread that need nothing of the LWK.
#pragma once

#include <optional>

#include "mcexec/proxy/shadow/shadow.h"

namespace nagi {

inline constinit nagi_futex_tallies* futex_tallies = nullptr;

// Gives the call's result as Shadow::forward() does, or nothing if the LWK must make it.
std::optional<long> make_on_linux(Shadow& shadow, const nagi_request& call);

} // namespace nagi
