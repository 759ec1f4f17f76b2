// An adapter reads another device's memory slowly. So a card copies large sends to the host's, piece by
// piece, and the adapter sends one piece while the card writes the next.
#pragma once

#include "comm/llc/support/system.h"
#include "comm/llc/verbs/pins.h"
#include "comm/llc/wire/packet.h"

namespace nagi::llc {

class HostBuffer {
public:
    using Slot = std::array<std::byte, 64 << 10>;

    static constexpr unsigned slot_count = 16;
    // So that a lane whose peer is slow leaves some for the others.
    static constexpr unsigned slots_for_lane = slot_count / 2;

    HostBuffer(Pins& pins, Adapter& first_adapter, const Settings& settings);

    // Whether a put of this size goes through it. The first that might gets the memory, and measures.
    bool takes(size_t size)
    {
        if (size > max_data && size >= facts_.least_size && !is_prepared_) [[unlikely]]
            prepare();
        return size > max_data && size >= facts_.least_size;
    }

    // Null if all are in use.
    Slot* fill_slot(Bytes data);
    void give(Slot& slot) { free_.push_back(&slot); }

    const Pin& pin() const { return *pin_; }
    const llc_host_buffer& facts() const { return facts_; }

private:
    using Slots = std::array<Slot, slot_count>;

    OUT_OF_LINE void prepare();

    Pins& pins_;
    Adapter& first_adapter_;
    llc_host_buffer facts_{};
    bool is_prepared_ = false;
    Mapped<Slots> slots_;
    std::shared_ptr<Pin> pin_;
    std::vector<Slot*> free_;
};

} // namespace nagi::llc
