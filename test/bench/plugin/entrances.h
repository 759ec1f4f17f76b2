// Through which function of a module Linux has come to where it is. A timer and a system call may run the
// same code, and only this tells them apart. A plugin sees no registers, so it follows the stacks by CALL and
// RET.
#pragma once

#include "test/bench/plugin/qemu.h"

namespace bench::entrances {

void watch(QemuBlock* block);

// The address of the outermost function of any module among this CPU's callers, or zero.
uint64_t of(unsigned cpu);

} // namespace bench::entrances
