// entry.S has the only instructions of the LWK that touch a program's memory.
#pragma once

#include "base/address.h"

namespace nagi::arch {

extern "C" {
bool copy_user(uint64_t to, uint64_t from, size_t size);
bool try_copy_user(uint64_t to, uint64_t from, size_t size);
bool save_vectors_to_user(UserAddr area, uint64_t features);
bool load_vectors_from_user(UserAddr area, uint64_t features);
bool load_legacy_vectors_from_user(UserAddr area);
}

constexpr UserAddr untagged(UserAddr address) { return address; }
inline bool accepts_tags() { return false; }

inline bool copy_in(void* to, UserAddr from, size_t size)
{
    return copy_user(reinterpret_cast<uint64_t>(to), raw(from), size);
}

inline bool copy_out(UserAddr to, const void* from, size_t size)
{
    return copy_user(raw(to), reinterpret_cast<uint64_t>(from), size);
}

inline bool try_copy_in(void* to, UserAddr from, size_t size)
{
    return try_copy_user(reinterpret_cast<uint64_t>(to), raw(from), size);
}

inline bool try_copy_out(UserAddr to, const void* from, size_t size)
{
    return try_copy_user(raw(to), reinterpret_cast<uint64_t>(from), size);
}

} // namespace nagi::arch
