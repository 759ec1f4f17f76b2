// What the LWK tells a machine that checks it. A real one does nothing.
#pragma once

#include "base/address.h"
#include "machine/checks.h"

namespace nagi::arch {

inline void note_taken(PhysAddr start, size_t size);
inline void note_freed(PhysAddr start, size_t size);

inline void note_spin_locks(int change);
inline void expect_no_spin_lock();

} // namespace nagi::arch
