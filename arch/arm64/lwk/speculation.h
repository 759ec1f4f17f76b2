#pragma once

namespace nagi::arch {

// All of forget_last_user() that touches no memory.
void forget_registers_and_branches();

} // namespace nagi::arch
