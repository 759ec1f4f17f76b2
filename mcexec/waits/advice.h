#pragma once

#include "mcexec/waits/costs.h"

namespace nagi::waits {

// What to change, in a sentence or two.
std::string advice_for(const Cost& cost);

} // namespace nagi::waits
