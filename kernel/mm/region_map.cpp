#include "kernel/mm/region_map.h"

namespace nagi {

void RegionMap::report_to(nagi_space_record& record)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof" // Neither class has a virtual base.
    static_assert(offsetof(RegionMap, tree_) == offsetof(nagi_layout, root) &&
                  offsetof(RegionMap, totals_) == offsetof(nagi_layout, totals));
    static_assert(offsetof(Region, range) == offsetof(nagi_layout_region, start) &&
                  offsetof(Region, left) == offsetof(nagi_layout_region, left) &&
                  offsetof(Region, right) == offsetof(nagi_layout_region, right) &&
                  offsetof(Region, rights) == offsetof(nagi_layout_region, rights) &&
                  offsetof(Region, flags) == offsetof(nagi_layout_region, flags) &&
                  offsetof(Region, policy) == offsetof(nagi_layout_region, policy));
#pragma GCC diagnostic pop
    static_assert(offsetof(Policy, flags) == offsetof(nagi_policy, flags) &&
                  offsetof(Policy, nodes) == offsetof(nagi_policy, nodes));
    storage_size_ = &record.regions;
    record.layout_at = raw(physical(this));
}

std::optional<Piece> RegionMap::first_piece(Range range) const
{
    const Region* const region = tree_.first_in(range);
    if (!region)
        return std::nullopt;
    return Piece{region->attributes(), region->range & range};
}

size_t RegionMap::bytes_in(Range range, uint32_t with_flags) const
{
    size_t sum = 0;
    for_each(range, [&](const Region& region, Range part) {
        if ((region.flags & with_flags) == with_flags)
            sum += part.size();
    });
    return sum;
}

size_t RegionMap::bytes_with_frames(Range range) const
{
    size_t sum = 0;
    for_each_with_frames(range, [&](const Region&, Range part) { sum += part.size(); });
    return sum;
}

Range RegionMap::hole_around(Range free, Range bounds) const
{
    const Region* const below = tree_.last_starting_below(free.start);
    const Region* const above = tree_.first_ending_above(free.end);
    return {below ? below->range.end : bounds.start, above ? above->range.start : bounds.end};
}

Result<void> RegionMap::reserve()
{
    constexpr size_t most_needed = 4; // By mremap: two cuts and two new regions.
    if (size_ >= max_regions)
        return Errno::NoMemory;
    if (spare_count_ >= most_needed) [[likely]]
        return {};
    Frame& frame = *TRY(frames::take_for_kernel()).release();
    order_stores(); // The driver may follow any link, and must not find what the frame held before.
    storage_.push(frame);
    *storage_size_ += page_size;
    for (Region& spare : std::span(frame.data<Region>(), page_size / sizeof(Region))) {
        spare.left = std::exchange(spares_, &spare);
        spare_count_++;
    }
    return {};
}

void RegionMap::add(Range range, const Attributes& attributes)
{
    const auto if_alike = [&](Region* region) {
        return region && region->attributes() == attributes ? region : nullptr;
    };
    Region* const below = if_alike(tree_.containing(range.start - 1));
    Region* const above = if_alike(tree_.containing(range.end));
    count(attributes, range.size());
    totals_.peak_mapped = std::max(totals_.peak_mapped, totals_.mapped);

    const Range joined{below ? below->range.start : range.start, above ? above->range.end : range.end};
    if (below && above)
        erase(*above);
    if (below || above)
        tree_.resize(below ? *below : *above, joined);
    else
        insert(range, attributes);
}

void RegionMap::remove(Range range)
{
    for_each(range, [&](Region& region, Range part) {
        const Range below{region.range.start, part.start};
        const Range above{part.end, region.range.end};
        count(region, -part.size());
        if (below.empty() && above.empty())
            erase(region);
        else
            tree_.resize(region, below.empty() ? above : below);
        if (!below.empty() && !above.empty())
            insert(above, region);
    });
}

void RegionMap::change(Range range, const Attributes& attributes)
{
    remove(range);
    add(range, attributes);
}

void RegionMap::extend_down(Region& region, UserAddr start)
{
    count(region, region.range.start - start);
    tree_.resize(region, {start, region.range.end});
}

void RegionMap::insert(Range range, const Attributes& attributes)
{
    Region& region = *std::exchange(spares_, spares_->left);
    spare_count_--;
    size_++;
    region.range = range;
    region.attributes() = attributes;
    tree_.insert(region);
}

void RegionMap::erase(Region& region)
{
    tree_.erase(region);
    size_--;
    region.left = std::exchange(spares_, &region);
    spare_count_++;
}

// The sums are modular, so a negated size subtracts.
void RegionMap::count(const Attributes& attributes, size_t bytes)
{
    totals_.mapped += bytes;
    totals_.data += attributes.is_data() ? bytes : 0;
    totals_.stack += attributes.is_stack() ? bytes : 0;
    totals_.locked += attributes.has(NAGI_REGION_LOCKED) ? bytes : 0;
    totals_.huge += attributes.has(NAGI_REGION_HUGETLB) ? bytes : 0;
}

} // namespace nagi
