#include "mcexec/proxy/view/bits.h"

namespace nagi::view {

void Bits::write_list(Output& out) const
{
    string_view separator;
    for (size_t bit = 0; bit < words_.size() * 64; ++bit) {
        if (!has(bit))
            continue;
        out << separator << bit;
        separator = ",";
        if (!has(bit + 1))
            continue;
        while (has(bit + 1))
            ++bit;
        out << '-' << bit;
    }
}

void Bits::write_mask(string_view model, Output& out) const
{
    const auto digit_at = [this](size_t digit) {
        return digit / 16 < words_.size() ? words_[digit / 16] >> digit % 16 * 4 & 0xf : 0;
    };
    const size_t fewest = model.size() - std::ranges::count(model, ',');
    size_t digit = std::max(fewest, words_.size() * 16);
    while (digit > fewest && digit_at(digit - 1) == 0)
        --digit;
    while (digit-- > 0)
        out << Hex{digit_at(digit)} << (digit != 0 && digit % 8 == 0 ? "," : "");
}

nagi_cpu_mask parse_cpu_list(string_view list)
{
    nagi_cpu_mask cpus{};
    while (const std::optional<uint64_t> first = take_number(list)) {
        const uint64_t last = take(list, "-") ? take_number(list).value_or(0) : *first;
        for (uint64_t cpu = *first; cpu <= last && cpu < NAGI_MAX_CPUS; ++cpu)
            cpus.words[cpu / 64] |= 1ULL << cpu % 64;
        take(list, ",");
    }
    return cpus;
}

} // namespace nagi::view
