#pragma once

#include <cstddef>

namespace nagi::arch {

// Words that lie this far apart never share a line.
inline constexpr size_t longest_cache_line = 256; // The A64FX's. Most cores have 64.

} // namespace nagi::arch
