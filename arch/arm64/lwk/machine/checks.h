#pragma once

#include "base/address.h"

namespace nagi::arch {

inline void note_taken(PhysAddr, size_t) {}
inline void note_freed(PhysAddr, size_t) {}
inline void note_spin_locks(int) {}
inline void expect_no_spin_lock() {}

} // namespace nagi::arch
