// What a program's instructions do. These are for the function that a thread of the LWK runs.
#pragma once

#include "kernel/hal/program_memory.h"
#include "kernel/hal/signals.h"
#include "test/machine/hardware/cores.h"

namespace sim {

// Gives the function an address at which a thread, or a signal's handler, can start.
uint64_t as_code(std::function<void()> function);
uint64_t as_program(std::function<void()> main); // It starts with handlers for its faults, which do nothing.
void handle(int signal, std::function<void()> handler, uint64_t flags = 0);
void forget_code();

nagi::arch::Registers& registers();

long system_call(unsigned number, const std::array<uint64_t, 6>& arguments);

// An access within one page. `use` gets the bytes, and nothing comes between it and the checks.
// Returns the signal that it raised, or 0.
int touch(uint64_t address, Access access, const std::function<void(std::byte*)>& use);

// The same for a write to a page that lies across. `store` stands for the emulator.
using Store = std::function<nagi::Result<void>(nagi::ProgramMemory&)>;
int touch_across(uint64_t address, const Store& store);

// Raises an exception other than a page fault. Returns the signal, or 0.
int trap(const nagi::arch::Exception& exception);

// Runs for so long, and takes interrupts meanwhile.
void compute(Time span);

// Where an address of the running program leads.
PhysAddr frame_at(uint64_t address);

} // namespace sim
