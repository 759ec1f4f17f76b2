// Reads the banks in which the processor reports errors, and hands those to Linux.
#pragma once

#include "arch/x86_64/machine_check.h"
#include "kernel/hal/context.h"

namespace nagi::arch {

struct Damage {
    nagi_harm harm = NAGI_HARM_NONE; // The worst in any bank.
    PhysAddr page{};                 // Of a consumed error, or zero if that is not known.
    bool can_resume = true;
};

// For the exception. It takes no lock and does not use GS. The core can take another once it returns.
Damage take_machine_check(nagi_core_record& record, const Registers& registers);

// For the errors that raise none, or that came while the core was not ours.
void look_for_errors(nagi_core_record& record);

} // namespace nagi::arch
