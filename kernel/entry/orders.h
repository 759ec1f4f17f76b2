#pragma once

#include "kernel/link/channel.h"

namespace nagi {

// Carries out one of the driver's orders.
Result<void> execute(const channel::Order& order);

} // namespace nagi
