#pragma once

#include "test/machine/hardware/cores.h"
#include "test/machine/hardware/memory.h"

namespace nagi::arch {

inline void note_taken(PhysAddr start, size_t size) { sim::mark_taken(start, size); }
inline void note_freed(PhysAddr start, size_t size) { sim::mark_free(start, size); }
inline void note_spin_locks(int change) { sim::this_core().spin_locks += change; }
inline void expect_no_spin_lock() { sim::this_core().expect_no_spin_lock(); }

} // namespace nagi::arch
