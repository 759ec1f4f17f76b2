// The registers that a program reads by a trap, with the values that Linux gives.
#pragma once

#include <cstdint>
#include <optional>

namespace nagi::arch {

// As in an MRS: op0, op1, CRn, CRm and op2.
constexpr unsigned register_code(unsigned op0, unsigned op1, unsigned crn, unsigned crm, unsigned op2)
{
    return op0 << 14 | op1 << 11 | crn << 7 | crm << 3 | op2;
}

std::optional<uint64_t> read_for_program(unsigned code);

} // namespace nagi::arch
