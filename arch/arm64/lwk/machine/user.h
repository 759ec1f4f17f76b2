// user_access.S has the only instructions of the LWK that touch a program's memory.
#pragma once

#include "base/address.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {

extern "C" {
bool copy_from_program(void* to, UserAddr from, size_t size);
bool copy_to_program(UserAddr to, const void* from, size_t size);
bool copy_vectors_from_program(UserAddr from); // Z0 to Z31, and P0 to P15.
bool copy_vectors_to_program(UserAddr to);
bool try_copy_from_program(void* to, UserAddr from, size_t size);
bool try_copy_to_program(UserAddr to, const void* from, size_t size);
}

// The top byte is the tag. Bit 55 tells an address of the LWK's, which stays one.
constexpr UserAddr untagged(UserAddr address)
{
    return UserAddr{raw(address) & static_cast<int64_t>(raw(address) << 8) >> 8};
}

inline bool accepts_tags() { return this_cpu().accepts_tags; }

inline bool copy_in(void* to, UserAddr from, size_t size) { return copy_from_program(to, from, size); }
inline bool copy_out(UserAddr to, const void* from, size_t size) { return copy_to_program(to, from, size); }
inline bool try_copy_in(void* to, UserAddr from, size_t size)
{
    return try_copy_from_program(to, from, size);
}
inline bool try_copy_out(UserAddr to, const void* from, size_t size)
{
    return try_copy_to_program(to, from, size);
}

} // namespace nagi::arch
