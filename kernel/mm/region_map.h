#pragma once

#include "ihk/abi/layout.h"
#include "ihk/abi/space.h"
#include "kernel/mm/region.h"

namespace nagi {

// The layout of an address space. Like neighbours are joined.
class RegionMap {
public:
    static constexpr size_t max_regions = 262144;

    using Totals = nagi_layout_totals;

    RegionMap() = default;
    RegionMap(const RegionMap&) = delete;
    ~RegionMap() { frames::give_all(storage_); }

    // Keeps the count of the bytes that it takes up to date there, and says where the driver can read it.
    void report_to(nagi_space_record& record);

    const RangeTree<Region>& tree() const { return tree_; }
    const Totals& totals() const { return totals_; }

    // The visitor gets each region and the part of it that is in the range. It may erase that region.
    template <class Visit> void for_each(Range range, Visit visit) const
    {
        while (Region* region = tree_.first_in(range)) {
            const Range part = region->range & range;
            range.start = part.end;
            visit(*region, part);
        }
    }

    // The same, and the region at an address, for those that have frames.
    template <class Visit> void for_each_with_frames(Range range, Visit visit) const
    {
        for_each(range, [&](Region& region, Range part) {
            if (region.has_frames())
                visit(region, part);
        });
    }
    const Region* with_frames_at(UserAddr address) const
    {
        const Region* const region = tree_.containing(address);
        return region && region->has_frames() ? region : nullptr;
    }

    std::optional<Piece> first_piece(Range range) const;
    size_t bytes_in(Range range, uint32_t with_flags = 0) const;
    size_t bytes_with_frames(Range range) const;
    bool covers(Range range) const { return bytes_in(range) == range.size(); }
    Range hole_around(Range free, Range bounds) const;

    // After this, no step of one change to the layout can fail.
    Result<void> reserve();

    // The range must be free. No reserve is needed if it joins a neighbour.
    void add(Range range, const Attributes& attributes);
    void remove(Range range);
    void change(Range range, const Attributes& attributes);
    void extend_down(Region& region, UserAddr start);

private:
    void insert(Range range, const Attributes& attributes);
    void erase(Region& region);
    void count(const Attributes& attributes, size_t bytes);

    RangeTree<Region> tree_;
    Totals totals_{};
    size_t size_ = 0;
    Region* spares_ = nullptr; // Linked by `left`.
    size_t spare_count_ = 0;
    FrameList storage_;
    __u64* storage_size_ = nullptr;
};

} // namespace nagi
