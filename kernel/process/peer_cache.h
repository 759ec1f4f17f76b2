#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "kernel/frames/frame_array.h"

namespace nagi {

// Linux's recent answers on which LWK address spaces a process may read and write.
class PeerCache {
public:
    static constexpr uint64_t not_here = 0;

    // Any change of credentials on the LWK, or of who shares an address space, voids every answer.
    static void forget_everywhere() { epoch_++; }
    static uint64_t epoch() { return epoch_; }

    std::optional<uint64_t> serial_of(int pid) const
    {
        const Answer* const answer = answers_.find(place_of(pid));
        return answer && answer->pid == pid && answer->epoch == epoch_ ? std::optional(answer->serial)
                                                                       : std::nullopt;
    }

    void remember(int pid, uint64_t serial, uint64_t epoch_when_asked)
    {
        if (auto answer = answers_.make(place_of(pid)))
            *answer.take() = {pid, serial, epoch_when_asked};
    }

private:
    struct Answer {
        int pid;
        uint64_t serial;
        uint64_t epoch;
    };

    // Enough for every rank of a node. It is prime, since their ids are often a fixed step apart.
    static constexpr unsigned capacity = 1019;
    static unsigned place_of(int pid) { return static_cast<unsigned>(pid) % capacity; }

    static inline constinit std::atomic<uint64_t> epoch_ = 1;
    FrameArray<Answer, capacity> answers_;
};

} // namespace nagi
