// A slot is a transfer of LLC's, with room for one message of a lane. Those that are started together run as
// one pattern, which is kept for the next round.
#pragma once

#include <chrono>
#include <utility>

#include "comm/prdma/lanes/request.h"

namespace prdma {

struct Pattern;

class Slot {
public:
    enum class Direction : uint8_t { Out, In };

    Slot(Direction direction, int peer, uint64_t tag) : direction_(direction), peer_(peer), tag_(tag) {}
    Slot(const Slot&) = delete;

    // These wait for launch(). A lane must first use its slots in their order, which is how LLC pairs them.
    void start(void* buffer, size_t size, uint32_t mark)
    {
        if (buffer != buffer_ || size != size_ || mark != mark_) [[unlikely]]
            bind(buffer, size, mark);
        queue();
    }
    void start(void* buffer, size_t size)
    {
        if (buffer != buffer_ || size != size_) [[unlikely]]
            bind(buffer, size, mark_);
        queue();
    }
    void start_with_copy(Bytes bytes);
    void serve(Request& request)
    {
        request_ = &request;
        request.slot = this;
        request.watch(Request::State::InLane);
    }

    // Starts the batch as a pattern. Any look at a slot does so too, since a peer may be waiting for it.
    static void launch()
    {
        if (!batch.empty())
            launch_batch();
    }

    // As of the last look.
    bool is_busy() const { return busy_; }
    // Only looks, and ends the request if the data has moved.
    bool is_idle()
    {
        if (!busy_)
            return true;
        launch();
        return has_ended();
    }
    // The same for a slot that is busy, and has been launched.
    inline bool has_ended();
    void wait();

    // The mark of the last message that came in.
    uint32_t received_mark() const { return received_mark_; }

    // For a receive that no message will come to. Returns its request, which is left to MPI.
    Request& take_back();
    // Ends a send's request now, if need be by sending a copy instead.
    void let_go();
    // The same, once the program has waited for as long as MPI might have made it.
    bool let_go_if_overdue();

    // It must be idle. It lives on while one of its patterns is under way.
    static void discard(std::unique_ptr<Slot> slot);

    Record* record = nullptr; // Of a send: where the receiver can read about its message

private:
    friend class SlotRing;

    using Clock = std::chrono::steady_clock;

    static inline auto& batch = lasting<std::vector<Slot*>>();

    static void launch_batch();
    static Pattern& make_pattern();
    static bool drop(Pattern& pattern);
    void bind(void* buffer, size_t size, uint32_t mark);
    void queue()
    {
        busy_ = true;
        batch.push_back(this);
    }
    [[gnu::cold]] void check(int result) const;
    void end_request()
    {
        std::exchange(request_, nullptr)->state = Request::State::Ended;
        awaited_since_ = {};
    }
    bool cancel();
    bool release();

    const Direction direction_;
    bool busy_ = false;
    const int peer_;
    const uint64_t tag_;
    Slot* successor_ = nullptr;
    llc_transfer* transfer_ = nullptr;
    void* buffer_ = nullptr;
    size_t size_ = SIZE_MAX; // So that the first start binds
    uint32_t mark_ = 0, received_mark_ = 0;
    Request* request_ = nullptr;
    Clock::time_point awaited_since_{};
    Bytes copy_;
    std::vector<std::shared_ptr<Pattern>> patterns_;
};

bool Slot::has_ended()
{
    llc_status status;
    const bool receives = direction_ == Direction::In;
    const int result = llc_transfer_status(transfer_, receives ? &status : nullptr);
    if (result != 0) [[unlikely]] {
        if (result == LLC_PENDING)
            return false;
        check(result);
    }
    busy_ = false;
    if (!request_)
        return true;
    if (receives) {
        received_mark_ = status.mark;
        request_->outcome.size = result == 0 ? status.size : size_;
        request_->outcome.error = result == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE;
        request_->payload.received(request_->outcome.size);
    }
    end_request();
    return true;
}

// A lane's slots. Both ends take them in turn.
class SlotRing {
public:
    SlotRing() = default;
    SlotRing(const SlotRing&) = delete;
    ~SlotRing();

    void fill(uint32_t count, Slot::Direction direction, int peer, uint64_t tag);
    uint32_t size() const { return slots_.size(); }
    Slot& operator[](size_t index) const { return *slots_[index]; }
    Slot* next() const { return next_; } // Null until it is filled
    Slot& take_next() { return *std::exchange(next_, next_->successor_); }
    bool is_idle() const;

private:
    std::vector<std::unique_ptr<Slot>> slots_;
    Slot* next_ = nullptr;
};

} // namespace prdma
