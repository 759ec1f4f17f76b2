#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace nagi::llc {

// The part of a transfer that one engine moves.
struct Share {
    size_t offset;
    size_t size;
    unsigned engine;
};

// Spreads transfers of these sizes over the engines, so that all end together. The busiest gets at most
// 1/32 more than the mean, or 2 KiB if that is more. Gives each transfer's shares, in the order of offsets.
std::vector<std::vector<Share>> balance(std::span<const size_t> sizes, unsigned engines);

} // namespace nagi::llc
