// The only instructions of the LWK that touch a program's memory. A fault that cannot be resolved makes
// them return false.
#pragma once

#include "base/address.h"

namespace nagi::arch {

constexpr UserAddr user_limit{0x7fff'ffff'f000};

inline bool is_user_range(UserAddr start, size_t size)
{
    return start <= user_limit && size <= user_limit - start;
}

extern "C" {

bool copy_user(void* to, const void* from, size_t size);

// `expected` gets what was there.
bool compare_exchange_user(UserAddr word, uint32_t* expected, uint32_t value);

bool save_vectors_to_user(UserAddr area, uint64_t features);
bool load_vectors_from_user(UserAddr area, uint64_t features);
bool load_legacy_vectors_from_user(UserAddr area);

// These resolve no fault, so they may be called with a lock held.
bool try_copy_user(void* to, const void* from, size_t size);
bool try_load_user(UserAddr word, uint32_t* value);
}

} // namespace nagi::arch
