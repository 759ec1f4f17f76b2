#pragma once

#include "arch/arm64/lwk/syndrome.h"
#include "kernel/hal/context.h"

namespace nagi::arch {

// If the exception is an external abort, tells Linux. The program's page table must still be loaded.
void note_external_abort(const Registers& registers);

} // namespace nagi::arch
