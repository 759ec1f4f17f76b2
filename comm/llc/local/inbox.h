#pragma once

#include <functional>
#include <vector>

#include "comm/llc/local/lobby.h"
#include "comm/llc/support/settings.h"
#include "comm/llc/support/watch.h"

namespace nagi::llc {

// A lobby, as its owner has it.
class Inbox final : public Gate {
public:
    // Fills in the address's id, and what leads here from this node.
    Inbox(Address& own, CopyMethod method);
    ~Inbox();

    Lobby& lobby() const { return *lobby_; }

    // The lobby is open from the one call to the other, which the same thread must make.
    void begin_presence() { pthread_mutex_lock(&lobby_->presence); }
    void end_presence();

    bool has_new_rings() const { return lobby_->rings_made.load(std::memory_order_acquire) != rings_seen_; }
    // Tells of each seat that has a ring, once.
    void for_new_rings(const std::function<void(const Address& visitor, size_t seat)>& admit);
    RingReader reader_of(size_t seat) const;
    // So that a visitor that is still alive does not wait for an answer.
    void turn_away(const Address& visitor);

    // Waits for the accesses that have begun.
    void shut(bool awaits_stopped = true);
    // Most unmaps concern no region, and a debugger that holds one rank must not hold up another's free().
    void shut_for_unmap() override { shut(false); }
    void open() override { --lobby_->shut; }

private:
    std::span<Seat> seats() const;

    Descriptor file_;
    Mapped<Lobby> lobby_;
    uint32_t rings_seen_ = 0;
    std::vector<bool> admitted_;
};

} // namespace nagi::llc
