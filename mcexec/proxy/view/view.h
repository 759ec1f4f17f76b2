// What a program reads about itself and the machine, wherever Linux alone would mislead it.
#pragma once

#include <optional>

#include "mcexec/proxy/shadow/shadow.h"

namespace nagi::view {

// Returns the result of a forwarded call, or nothing if it is to be forwarded as it is.
std::optional<long> serve(Shadow& shadow, const nagi_request& call);

} // namespace nagi::view
