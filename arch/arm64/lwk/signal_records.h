// The chain of records that ends a signal frame: the running thread's vectors, and the syndrome of its last
// fault.
#pragma once

#include "base/result.h"
#include "kernel/hal/context.h"

namespace nagi::arch::records {

// The room that they get: 4 KiB, unless the vectors are too long for that.
size_t size(const Context& context);

Result<void> push(const Context& context, UserAddr start);
Result<void> pop(const Context& context, UserAddr start);

} // namespace nagi::arch::records
