#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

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
        const Answer& answer = answers_[static_cast<unsigned>(pid) % answers_.size()];
        return answer.pid == pid && answer.epoch == epoch_ ? std::optional(answer.serial) : std::nullopt;
    }

    void remember(int pid, uint64_t serial, uint64_t epoch_when_asked)
    {
        answers_[static_cast<unsigned>(pid) % answers_.size()] = {pid, serial, epoch_when_asked};
    }

private:
    struct Answer {
        int pid;
        uint64_t serial;
        uint64_t epoch;
    };

    static inline constinit std::atomic<uint64_t> epoch_ = 1;
    std::array<Answer, 43> answers_{};
};

} // namespace nagi
