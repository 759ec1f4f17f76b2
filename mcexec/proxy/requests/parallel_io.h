// The proxy's share of mcexec --parallel-io: it offers large reads and writes to the driver.
#pragma once

#include "mcexec/proxy/shadow/shadow.h"

namespace nagi {

// Takes any call, and forwards those that the driver does not split.
long forward_in_parts(Shadow& shadow, const nagi_request& call);

} // namespace nagi
