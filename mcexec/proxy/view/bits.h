// Sets of CPUs or nodes, in the two forms that Linux prints.
#pragma once

#include <span>

#include "ihk/abi/base.h"
#include "mcexec/proxy/view/output.h"

namespace nagi::view {

class Bits {
public:
    explicit Bits(const nagi_cpu_mask& cpus) : words_(cpus.words) {}
    explicit Bits(const __u64& nodes) : words_(&nodes, 1) {}

    bool has(size_t bit) const { return bit / 64 < words_.size() && (words_[bit / 64] >> bit % 64 & 1) != 0; }

    // As "0-2,5".
    void write_list(Output& out) const;

    // As "ff,00000027", with as many digits as `model`, for libnuma sizes its masks by that. A card may need
    // more.
    void write_mask(string_view model, Output& out) const;

private:
    std::span<const __u64> words_;
};

nagi_cpu_mask parse_cpu_list(string_view list);

} // namespace nagi::view
