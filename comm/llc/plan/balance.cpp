#include "comm/llc/plan/balance.h"

#include <algorithm>
#include <numeric>

namespace nagi::llc {

// The largest goes first, to the engine with the least. It is cut only where it would overfill that one.
std::vector<std::vector<Share>> balance(std::span<const size_t> sizes, unsigned engines)
{
    constexpr size_t cache_line = 64;
    const size_t mean = std::reduce(sizes.begin(), sizes.end()) / engines;
    const size_t most = mean + std::max<size_t>(mean / 32, 2048);

    std::vector<size_t> order(sizes.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](size_t one, size_t other) { return sizes[one] > sizes[other]; });

    std::vector<std::vector<Share>> shares(sizes.size());
    std::vector<size_t> loads(engines);
    for (const size_t transfer : order)
        for (size_t offset = 0; offset < sizes[transfer];) {
            const auto load = std::min_element(loads.begin(), loads.end());
            const size_t left = sizes[transfer] - offset;
            const size_t size =
                *load + left <= most ? left : (mean - *load) / cache_line * cache_line + cache_line;
            shares[transfer].push_back({offset, size, static_cast<unsigned>(load - loads.begin())});
            *load += size;
            offset += size;
        }
    return shares;
}

} // namespace nagi::llc
