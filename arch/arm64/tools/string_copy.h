#pragma once

#include <cstddef>
#include <cstring>

namespace nagi::arch {

// ARMv8.0 has no single instruction for it.
inline void string_copy(void* to, const void* from, size_t size) { std::memcpy(to, from, size); }

} // namespace nagi::arch
