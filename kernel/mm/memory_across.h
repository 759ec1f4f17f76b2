// The running thread's memory on a card, where it may also write to the pages that lie across PCIe.
#pragma once

#include "kernel/hal/program_memory.h"
#include "kernel/mm/address_space.h"

namespace nagi {

// It resolves no fault. An access that needs one gives Fault, and leaves a miss for the caller.
class MemoryAcross final : public ProgramMemory {
public:
    struct Miss {
        UserAddr address;
        Access access;
    };

    // Once that flag is set, whatever would write gives Again.
    explicit MemoryAcross(MemoryTask& self, const std::atomic<bool>* is_called_off = nullptr)
        : self_(self), is_called_off_(is_called_off)
    {
    }

    Result<void> read(UserAddr from, std::span<std::byte> to) override;
    Result<void> write(UserAddr to, std::span<const std::byte> from, uint64_t chosen) override;

    // Invalid: the word is not aligned. Io: a bus error. Again: the page has changed.
    Result<nagi_atomic_word> operate(UserAddr word, const AtomicOperation& operation) override;

    std::optional<Miss> miss;

private:
    Errno note_miss(UserAddr address, Access access);
    Result<void> check_not_called_off() const
    {
        return is_called_off_ && *is_called_off_ ? Errno::Again : Errno::None;
    }

    MemoryTask& self_;
    const std::atomic<bool>* is_called_off_;
};

} // namespace nagi
