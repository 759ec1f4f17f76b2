// Finishes the stores for which handle_fault() has given Across.
#pragma once

#include "kernel/mm/memory_across.h"
#include "kernel/process/thread.h"

namespace nagi::entry {

// Gives a fault that must be resolved before the program tries again.
std::optional<MemoryAcross::Miss> store_for_program(Thread& self, UserAddr address);

// Returns whether the copy can go on.
bool store_for_copy(Thread& self, arch::Registers& registers);

} // namespace nagi::entry
