// A lane is a connection that carries requests one way, to a queue pair that only responds. So two peers
// may call each other at once, and a bad key harms none but its user's own requests, which are sent again.
#pragma once

#include <deque>

#include "comm/llc/verbs/exchange.h"
#include "comm/llc/verbs/host_buffer.h"
#include "comm/llc/wire/piece.h"

namespace nagi::llc {

class Lane;

// What a lane needs of the peer that it leads to.
class LaneOwner {
public:
    virtual void send_datagram(const Datagram& datagram) = 0;
    virtual void moved(Piece& piece, int result) = 0;
    virtual void broke(int result, const std::string& cause) = 0;
    // Asks for ticks and pushes, until the lane is no longer restless.
    virtual void attend_to(Lane& lane) = 0;

protected:
    ~LaneOwner() = default;
};

class Lane : public Poster {
public:
    static constexpr unsigned depth = 128;

    Lane(LaneOwner& owner, Adapter& adapter, unsigned number)
        : owner_(owner), adapter_(adapter), number_(number)
    {
    }
    virtual ~Lane() = default;

    bool is_open() const { return state_ == State::Open; }
    virtual bool is_restless() const { return state_ == State::Calling; }

    void replied(const Datagram& reply);
    // Calls again, or gives up once it has called so many times.
    void tick(unsigned most_calls);
    // Posts what it can.
    virtual void push() {}

    Link<Lane> link;
    bool attended = false;

protected:
    enum class State { Idle, Calling, Open, Mending, Closed };

    void call();
    bool has_room(unsigned requests) const
    {
        return posted_ + requests <= depth && adapter_.room >= requests;
    }
    bool post(ibv_send_wr request, ibv_sge part);
    virtual void request_ended(ibv_wc_status status) = 0;
    void report(ibv_wc_status status);
    void close();

    LaneOwner& owner_;
    Adapter& adapter_;
    State state_ = State::Idle;
    unsigned posted_ = 0;
    unsigned far_adapter_ = 0;

private:
    void send_call();
    void completed(ibv_wc_status status) final;

    QueuePair queue_;
    unsigned number_;
    uint32_t serial_ = 0;
    unsigned calls_ = 0;
};

class PacketLane final : public Lane {
public:
    PacketLane(LaneOwner& owner, Exchange& exchange)
        : Lane(owner, exchange.adapter(), 0), buffers_(exchange.buffers())
    {
    }

    bool try_send(const Packet& packet);
    // Whether the peer's adapter has all that was sent.
    bool is_drained() const { return sent_.empty(); }
    void abandon();

private:
    void request_ended(ibv_wc_status status) override;

    Buffers& buffers_;
    BufferList sent_;
};

class EngineLane final : public Lane {
public:
    EngineLane(LaneOwner& owner, Adapter& adapter, HostBuffer& host_buffer, unsigned engine)
        : Lane(owner, adapter, 1 + engine), host_buffer_(host_buffer)
    {
    }

    // The piece and its pin must last until it is reported. Without a pin it goes through a slot of the
    // host's buffer.
    void move(Piece& piece, const Pin* pin);

    bool is_restless() const override { return Lane::is_restless() || next_ < work_.size(); }
    void push() override;
    void abandon(int result);

private:
    struct Work {
        Piece* piece;
        const Pin* pin;
        unsigned requests; // Those that are posted
        ibv_wc_status status;
        HostBuffer::Slot* slot = nullptr;
    };

    bool move_to_host(Work& work);
    void post_work(Work& work);
    void request_ended(ibv_wc_status status) override;
    void end_work(size_t index, int result);

    HostBuffer& host_buffer_;
    unsigned slots_ = 0;
    std::deque<Work> work_; // Those before `next_` have been posted, and those before `flushed_` in vain
    size_t next_ = 0;
    size_t flushed_ = 0;
};

} // namespace nagi::llc
