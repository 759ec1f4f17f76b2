// Memory that the adapters know.
#pragma once

#include <map>
#include <optional>

#include "comm/llc/support/watch.h"
#include "comm/llc/verbs/adapter.h"
#include "comm/llc/wire/key.h"

namespace nagi::llc {

class Pins;

class Pin {
public:
    Pin(Pins& pins, Range range);
    Pin(const Pin&) = delete;
    ~Pin();

    // Whether it is certain to have the pages that are mapped now. Pins::sweep() comes first.
    bool is_current() const { return watch_ && mapped_; }
    uint32_t local_key(unsigned adapter) const { return regions_[adapter]->lkey; }
    void describe(Key& key) const;

    Link<Pin> link;

private:
    friend class Pins;

    Pins& pins_;
    Range range_;
    uint64_t alias_; // The address of its start, for the adapters
    bool is_region_ = false;
    uint64_t last_use_ = 0;
    std::atomic<uint64_t> mapped_ = 1;
    std::optional<Watch> watch_;
    std::array<MemoryRegion, max_adapters> regions_;
};

// Where an adapter refuses memory, as it does beyond RLIMIT_MEMLOCK, there is no pin.
class Pins {
public:
    explicit Pins(const std::vector<std::unique_ptr<Adapter>>& adapters) : adapters_(adapters) {}

    // For a buffer of the program's. It is kept for the next time.
    std::shared_ptr<Pin> cover(Range range, bool is_written);
    std::shared_ptr<Pin> for_region(const Key& key, const Mappings& mappings, unsigned flags);
    std::shared_ptr<Pin> for_buffers(Range range);

    // Withdraws regions that have been unmapped. Other pins end with their last use, which may be of a part
    // that is still there.
    void sweep()
    {
        if (const uint64_t unmaps = Watch::settle(); unmaps != swept_) [[unlikely]]
            withdraw_unmapped(unmaps);
    }

    // Of the program's memory.
    uint64_t count() const { return count_; }

private:
    friend class Pin;

    bool register_with_adapters(Pin& pin, unsigned access);
    void remember(const std::shared_ptr<Pin>& pin);
    void withdraw_unmapped(uint64_t unmaps);

    const std::vector<std::unique_ptr<Adapter>>& adapters_;
    List<Pin, &Pin::link> all_;
    std::map<uintptr_t, std::shared_ptr<Pin>> cache_; // None contains another, so their ends are in order too
    uint64_t uses_ = 0;
    uint64_t swept_ = 0;
    uint64_t count_ = 0;
};

} // namespace nagi::llc
