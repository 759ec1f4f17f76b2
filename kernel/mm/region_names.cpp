#include "kernel/mm/region_names.h"

#include "kernel/mm/page_table.h"

namespace nagi {

Result<uint16_t> RegionNames::number_for(const Text& text, const RegionMap& regions)
{
    size_t free = count_;
    for (size_t index = 0; index < count_; index++) {
        if (!names_[index].is_taken)
            free = index;
        else if (names_[index].text == text)
            return index + 1;
    }
    if (free == count_ && count_ >= next_sweep_) {
        forget_unused(regions);
        for (free = 0; free < count_ && names_[free].is_taken;)
            free++;
    }
    *TRY(names_.make(free)) = {text, true};
    count_ = std::max<size_t>(count_, free + 1);
    return free + 1;
}

void RegionNames::forget_unused(const RegionMap& regions)
{
    size_t in_use = 0;
    for (size_t index = 0; index < count_; index++)
        names_[index].is_taken = false;
    regions.for_each(all_addresses, [&](const Region& region, Range) {
        in_use += region.name != 0 && !std::exchange(names_[region.name - 1].is_taken, true);
    });
    next_sweep_ = std::clamp<size_t>(2 * in_use, count_, capacity);
}

Result<void> RegionNames::copy_to(RegionNames& child) const
{
    for (; child.count_ < count_; child.count_++)
        *TRY(child.names_.make(child.count_)) = names_[child.count_];
    return {};
}

} // namespace nagi
