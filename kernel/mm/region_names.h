#pragma once

#include "kernel/frames/frame_array.h"
#include "kernel/mm/region_map.h"

namespace nagi {

// What PR_SET_VMA has called the regions of one address space. A region holds a number, and 0 is no name.
class RegionNames {
public:
    using Text = Backing::Name;

    const Text& text_of(uint16_t number) const { return names_[number - 1].text; }
    Result<uint16_t> number_for(const Text& text, const RegionMap& regions);
    Result<void> copy_to(RegionNames& child) const;

private:
    static constexpr size_t capacity = UINT16_MAX;

    struct Name {
        Text text;
        bool is_taken;
    };

    void forget_unused(const RegionMap& regions);

    FrameArray<Name, capacity> names_;
    uint32_t count_ = 0, next_sweep_ = 64;
};

} // namespace nagi
