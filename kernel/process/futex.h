#pragma once

#include "kernel/hal/user.h"
#include "kernel/process/program.h"

namespace nagi {

// A word on which threads wait. Linux has the waiters if other processes can share it, and the LWK if not.
struct Futex {
    static Result<Futex> at(AddressSpace& space, UserAddr address, bool is_private);

    UserAddr address;
    bool is_private;
    bool in_linux;

    // As on Linux, private and shared operations on one word do not meet.
    uint64_t key() const { return raw(address) | is_private; }
};

// Marks the robust locks that an ending thread holds, clears its id, and wakes their waiters.
void release_futexes(Thread& self);

} // namespace nagi
