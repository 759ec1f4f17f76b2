#pragma once

#include <optional>
#include <unordered_map>

#include "comm/llc/local/lobby.h"
#include "comm/llc/support/settings.h"
#include "comm/llc/wire/piece.h"

namespace nagi::llc {

// A peer on this node: a seat in its lobby, and the way into its memory.
class Neighbour {
public:
    static constexpr uint64_t window_size = 1 << 30;

    Neighbour(const Address& own, const Address& peer, CopyMethod best);
    Neighbour(const Neighbour&) = delete;
    ~Neighbour();

    const Lobby& lobby() const { return *lobby_; }
    bool has_turned_away() const { return seat_->is_turned_away; }
    RingWriter make_ring();

    CopyMethod method()
    {
        if (!method_) [[unlikely]]
            choose_method();
        return *method_;
    }

    // Where its address shows in this process, up to the end of that window. Null if it does not.
    std::byte* view_of(uint64_t address)
    {
        if (address / window_size != last_window_) [[unlikely]]
            find_window(address / window_size);
        return last_view_ ? last_view_ + address % window_size : nullptr;
    }

    // These need no lock.
    int copy(const Piece& piece, std::byte* view) const;
    Pass enter() const { return {*lobby_, *seat_}; }

private:
    OUT_OF_LINE void choose_method();
    OUT_OF_LINE void find_window(uint64_t window);
    OUT_OF_LINE int copy_by_linux(Piece piece) const;

    Address address_;
    CopyMethod best_;
    Mapped<Lobby> lobby_;
    Seat* seat_;
    std::optional<CopyMethod> method_;
    int64_t permit_ = -1;
    std::unordered_map<uint64_t, std::byte*> windows_;
    uint64_t last_window_ = UINT64_MAX;
    std::byte* last_view_ = nullptr;
};

} // namespace nagi::llc
