// The only ways by which a machine calls the portable LWK. kernel/entry/ defines them.
#pragma once

#include "kernel/hal/context.h"
#include "kernel/hal/processor.h"

namespace nagi::entry {

// In turn on each core: the first on a shared stack, the second on the core's own.
arch::CpuState& prepare_core(PhysAddr record, unsigned index);
[[noreturn]] void start_core(arch::CpuState& cpu);

// From a program. Each returns when the task may run it again, perhaps on another core. The first says
// whether only the result has changed in the registers.
bool system_call(Task& task, arch::Registers& registers);
void page_fault(Task& task, UserAddr address, Access access);
void exception(Task& task);

// The task is the one whose program it struck. Without one, the core was halted.
enum class Interrupt : uint8_t { Timer, FromCore, FromLinux, Spurious };
void interrupt(Task* task, Interrupt source);

// From a copy to or from the running program. Returns whether to go on, with those registers of the LWK's.
bool page_fault_in_copy(arch::Registers& registers, UserAddr address, Access access);

} // namespace nagi::entry
