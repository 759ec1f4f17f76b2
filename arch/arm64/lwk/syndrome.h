#pragma once

#include "base/address.h"
#include "base/rights.h"

namespace nagi::arch {

// ESR_EL1: why an exception was taken.
struct Syndrome {
    enum Class : uint8_t {
        Undefined = 0x00,
        Wait = 0x01,
        BranchTarget = 0x0d,
        IllegalState = 0x0e,
        SystemRegister = 0x18,
        Sve = 0x19,
        Authentication = 0x1c,
        Sme = 0x1d,
        InstructionAbort = 0x20,
        MisalignedInstruction = 0x22,
        DataAbort = 0x24,
        DataAbortInKernel = 0x25,
        MisalignedStack = 0x26,
        FloatingPoint = 0x2c,
        Breakpoint = 0x30,
        Step = 0x32,
        Watchpoint = 0x34,
        BreakInstruction = 0x3c,
    };

    // What an abort has met.
    static constexpr unsigned first_translation_fault = 0x04, first_access_fault = 0x08,
                              external_abort = 0x10, parity_error = 0x18, misaligned = 0x21,
                              unsupported_exclusive = 0x35;

    static constexpr uint64_t is_write = 1 << 6, is_cache_upkeep = 1 << 8, lacks_address = 1 << 10;

    Class kind() const { return static_cast<Class>(bits >> 26 & 0x3f); }
    unsigned status() const { return bits & 0x3f; }

    bool is_abort() const
    {
        return kind() == DataAbort || kind() == DataAbortInKernel || kind() == InstructionAbort;
    }

    // A missing entry, a clear accessed bit or a lack of rights, at any level.
    bool is_page_fault() const
    {
        return is_abort() && status() >= first_translation_fault && status() < external_abort;
    }

    // Memory or a device has answered the access itself with an error.
    bool is_external_abort() const
    {
        return is_abort() && (status() == external_abort || status() == parity_error);
    }

    // Cache upkeep says that it writes, but needs only the right to read.
    Access access() const
    {
        return kind() == InstructionAbort                          ? Access::Execute
               : (bits & (is_write | is_cache_upkeep)) == is_write ? Access::Write
                                                                   : Access::Read;
    }

    uint64_t bits;
};

} // namespace nagi::arch
