// What a thread has asked Linux to take from it: the cycle counter, or kinds of speculation.
#pragma once

#include "lwk/cpu.h"

namespace nagi::arch {

// These take bits of enum nagi_restriction.
bool can_restrict(uint32_t restrictions);
void change_restrictions(Cpu& cpu, uint32_t wanted);

inline void restrict_program(uint32_t wanted)
{
    if (Cpu& cpu = this_cpu(); cpu.restrictions != wanted) [[unlikely]]
        change_restrictions(cpu, wanted);
}

} // namespace nagi::arch
