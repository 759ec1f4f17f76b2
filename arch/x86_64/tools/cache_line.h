#pragma once

#include <cstddef>

namespace nagi::arch {

// Words that lie this far apart never share a line.
inline constexpr size_t longest_cache_line = 64;

} // namespace nagi::arch
