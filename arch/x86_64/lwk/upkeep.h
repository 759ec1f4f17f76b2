// What only a core can read about itself. Linux does this on a timer. Here it rides on entries that
// happen anyway, at which the core has time to spare.
#pragma once

#include "lwk/cpu.h"

namespace nagi::arch {

void start_upkeep(Cpu& cpu);
void do_upkeep(Cpu& cpu, uint64_t now, bool is_idle);

inline void keep_up(Cpu& cpu, uint64_t now, bool is_idle)
{
    if (now >= cpu.next_upkeep) [[unlikely]]
        do_upkeep(cpu, now, is_idle);
}

} // namespace nagi::arch
