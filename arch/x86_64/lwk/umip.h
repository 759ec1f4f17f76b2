#pragma once

#include <optional>

#include "kernel/hal/signals.h"

namespace nagi::arch {

// After a protection fault. If it was for SGDT or one of its kin, gives the program the harmless answer
// that Linux gives.
std::optional<Exception> answer_secret_store(Registers& registers);

} // namespace nagi::arch
