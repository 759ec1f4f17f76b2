#pragma once

#include <cstddef>

namespace nagi::arch {

// In one instruction, where memcpy() may take one for every few bytes.
inline void string_copy(void* to, const void* from, size_t size)
{
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

} // namespace nagi::arch
