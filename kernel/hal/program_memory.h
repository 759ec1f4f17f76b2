// A program's memory, for an instruction that the LWK runs in the processor's place.
#pragma once

#include <span>

#include "base/address.h"
#include "base/result.h"
#include "ihk/abi/request.h"

namespace nagi {

struct AtomicOperation {
    nagi_atomic_step step;
    unsigned size;
    nagi_atomic_word operand;
    nagi_atomic_word expected{};
};

// An access that fails has no effect. Only an atomic operation may sleep.
class ProgramMemory {
public:
    static constexpr uint64_t every_byte = ~uint64_t{0};

    virtual Result<void> read(UserAddr from, std::span<std::byte> to) = 0;

    // `chosen` has a bit for each byte. Of more than 64 bytes, all must be chosen.
    virtual Result<void> write(UserAddr to, std::span<const std::byte> from, uint64_t chosen) = 0;

    // Gives what was there.
    virtual Result<nagi_atomic_word> operate(UserAddr word, const AtomicOperation& operation) = 0;

protected:
    ~ProgramMemory() = default;
};

} // namespace nagi
