#include "comm/llc/verbs/pins.h"

#include <algorithm>

#include "comm/llc/support/system.h"

namespace nagi::llc {
namespace {

constexpr size_t most_cached = 1024;
constexpr unsigned all_rights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;

} // namespace

Pin::Pin(Pins& pins, Range range) : pins_(pins), range_(range), alias_(range.start)
{
    pins_.all_.push_back(*this);
}

Pin::~Pin() { pins_.all_.remove(*this); }

void Pin::describe(Key& key) const
{
    for (unsigned adapter = 0; adapter < max_adapters && regions_[adapter]; ++adapter) {
        key.adapter_keys[adapter] = regions_[adapter]->rkey;
        key.reach = Reach::Adapters;
    }
}

std::shared_ptr<Pin> Pins::cover(Range range, bool is_written)
{
    Watch::catch_up();
    sweep();
    if (auto next = cache_.upper_bound(range.start); next != cache_.begin())
        if (const auto& pin = std::prev(next)->second; pin->range_.contains(range)) {
            pin->last_use_ = ++uses_;
            return pin;
        }

    auto pin = std::make_shared<Pin>(*this, range);
    bool writable = is_written;
    try {
        // A pin that cannot write may hold a page that a later store replaces, and whoever has the file of
        // shared memory can take its pages. Neither gives notice.
        const Mappings mappings = Mappings::over(range);
        writable |= mappings.writable;
        if (mappings.writable && !mappings.shared)
            pin->watch_.emplace(range, mappings, pin->mapped_);
    } catch (const Error&) {
        // It serves this once.
    }
    if (!register_with_adapters(*pin, writable ? all_rights : unsigned{IBV_ACCESS_REMOTE_READ}))
        return nullptr;
    if (pin->watch_)
        remember(pin);
    return pin;
}

std::shared_ptr<Pin> Pins::for_region(const Key& key, const Mappings& mappings, unsigned flags)
{
    const Range range{key.start, key.start + key.size};
    auto pin = std::make_shared<Pin>(*this, range);
    pin->alias_ = key.for_adapters(key.start);
    pin->is_region_ = true;
    if (!(flags & LLC_STAYS_MAPPED))
        pin->watch_.emplace(range, mappings, pin->mapped_);
    const unsigned denied = (flags & LLC_READ_ONLY ? IBV_ACCESS_REMOTE_WRITE : 0) |
                            (mappings.writable ? 0 : IBV_ACCESS_LOCAL_WRITE);
    return register_with_adapters(*pin, all_rights & ~denied) ? pin : nullptr;
}

std::shared_ptr<Pin> Pins::for_buffers(Range range)
{
    auto pin = std::make_shared<Pin>(*this, range);
    return register_with_adapters(*pin, IBV_ACCESS_LOCAL_WRITE) ? pin : nullptr;
}

bool Pins::register_with_adapters(Pin& pin, unsigned access)
{
    for (const auto& adapter : adapters_) {
        MemoryRegion& region = pin.regions_[adapter->index()];
        const auto attempt = [&] {
            const auto [start, end] = pin.range_;
            region.reset(
                ibv_reg_mr_iova2(adapter->domain(), pointer_to(start), end - start, pin.alias_, access));
            return region != nullptr;
        };
        const auto is_idle = [](const auto& entry) { return entry.second.use_count() == 1; };
        if (!attempt() && !(errno == ENOMEM && std::erase_if(cache_, is_idle) > 0 && attempt()))
            return false;
    }
    count_ += (access & IBV_ACCESS_REMOTE_READ) != 0;
    return true;
}

void Pins::remember(const std::shared_ptr<Pin>& pin)
{
    auto next = cache_.lower_bound(pin->range_.start);
    while (next != cache_.end() && pin->range_.contains(next->second->range_))
        next = cache_.erase(next);
    pin->last_use_ = ++uses_;
    cache_.emplace_hint(next, pin->range_.start, pin);
    if (cache_.size() > most_cached)
        cache_.erase(std::min_element(cache_.begin(), cache_.end(), [](const auto& one, const auto& other) {
            return one.second->last_use_ < other.second->last_use_;
        }));
}

void Pins::withdraw_unmapped(uint64_t unmaps)
{
    swept_ = unmaps;
    for (Pin& pin : all_)
        if (pin.is_region_ && !pin.mapped_)
            pin.regions_ = {};
    std::erase_if(cache_, [](const auto& entry) { return !entry.second->is_current(); });
}

} // namespace nagi::llc
