#pragma once

#include <string_view>

#include "kernel/hal/context.h"

namespace nagi::arch {

// Logs where this core was, keeps its registers for a dump and halts it. The first state given stands.
[[noreturn]] void crash(const Registers& registers, std::string_view what, nagi_lwk_state state);

} // namespace nagi::arch
