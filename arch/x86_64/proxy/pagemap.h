#pragma once

namespace nagi::arch {

// Whether Linux has them. A program that found them in the partition would rely on them in Linux's pages too.
constexpr bool has_soft_dirty_bits = true;

} // namespace nagi::arch
