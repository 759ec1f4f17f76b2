#pragma once

namespace nagi::arch {

void forget_branches();

} // namespace nagi::arch
