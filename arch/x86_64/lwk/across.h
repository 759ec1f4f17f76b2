#pragma once

#include "arch/x86_64/lwk/emulation/vector_unit.h"

namespace nagi::arch {

inline constinit VectorLayout vector_layout; // Set at boot.

} // namespace nagi::arch
