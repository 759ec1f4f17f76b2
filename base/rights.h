#pragma once

#include <linux/mman.h>

#include <cstdint>

#include "ihk/abi/request.h"

namespace nagi {

enum class Access : uint8_t { Read, Write, Execute };

struct Rights {
    static constexpr uint32_t all = PROT_READ | PROT_WRITE | PROT_EXEC;
    static constexpr uint32_t branch_checks = 0x10; // PROT_BTI, where the CPU has it.

    uint32_t bits = PROT_NONE; // With the protection key.

    uint32_t without_key() const { return bits & all; }
    unsigned key() const { return bits >> NAGI_KEY_SHIFT; }
    Rights with_key(unsigned key) const { return {(bits & (all | branch_checks)) | key << NAGI_KEY_SHIFT}; }
    Rights without_write() const { return {writable() ? (bits & ~PROT_WRITE) | PROT_READ : bits}; }

    // Linux shows the driver only what can be read, as on this CPU all else can.
    uint32_t for_mirror() const { return none() ? 0 : with_key(0).bits | PROT_READ; }

    bool none() const { return without_key() == PROT_NONE; }
    bool writable() const { return (bits & PROT_WRITE) != 0; }
    bool executable() const { return (bits & PROT_EXEC) != 0; }
    bool checks_branches() const { return (bits & branch_checks) != 0; }
    bool allow(Access access) const
    {
        return access == Access::Read ? !none() : access == Access::Write ? writable() : executable();
    }
    bool operator==(const Rights&) const = default;
};

constexpr Rights read_write{PROT_READ | PROT_WRITE};

} // namespace nagi
