// The vectors that Linux's devices need. A CPU can leave Linux only while the others have room for them.
#pragma once

#include "ihk/lib/lists.h"

namespace nagi::ihk {

struct Interrupts {
    // These move to the CPUs that stay, as a network card's do.
    size_t movable = 0;

    // Each of these holds a vector on each of its CPUs and ends with the last, as an NVMe queue's does.
    std::vector<CpuList> bound;
};

// Without root's rights all count as movable, which errs on Linux's side.
Interrupts read_interrupts();

// Whether these CPUs can hold them, with some room for drivers that are loaded later.
bool have_room(const CpuList& cpus, const Interrupts& interrupts);

} // namespace nagi::ihk
