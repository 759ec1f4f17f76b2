#pragma once

#include <string_view>

#include "kernel/hal/context.h"

namespace nagi::arch {

// Logs where this core was, keeps its registers for a dump and halts it. The first state given stands.
[[noreturn]] void crash(const Registers& registers, std::string_view what, nagi_lwk_state state);

// Each machine gives these.
bool is_in_program(const Registers& registers);
bool is_mapped(uint64_t address);
bool follows_call(uint64_t address);
void log_registers(const Registers& registers);
void keep_for_dump(const Registers& registers, nagi_core_record& record);
[[noreturn]] void stop_core();

} // namespace nagi::arch
