#pragma once

#include <cstddef>

#include "comm/llc/include/llc.h"

namespace nagi::llc {

struct Reducer {
    // Throws for values that are not in the enumerations.
    static Reducer of(llc_type type, llc_reduction reduction);

    size_t element_size = 1;
    // `result` may be either of the others.
    void (*combine)(void* result, const void* left, const void* right, size_t count) = nullptr;
};

} // namespace nagi::llc
