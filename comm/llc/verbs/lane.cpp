#include "comm/llc/verbs/lane.h"

namespace nagi::llc {

void Lane::call()
{
    try {
        queue_ = adapter_.make_queue(depth, nullptr);
    } catch (const Error& error) {
        return owner_.broke(error.result(), error.what());
    }
    state_ = State::Calling;
    ++serial_;
    calls_ = 0;
    owner_.attend_to(*this);
    send_call();
}

void Lane::send_call()
{
    ++calls_;
    owner_.send_datagram({.type = Datagram::Type::Call,
                          .lane = number_,
                          .serial = serial_,
                          .terminal = adapter_.terminal(*queue_)});
}

void Lane::tick(unsigned most_calls)
{
    if (state_ != State::Calling)
        return;
    if (calls_ < most_calls)
        send_call();
    else
        owner_.broke(-EPIPE, "it did not answer within LLC_TIMEOUT");
}

void Lane::replied(const Datagram& reply)
{
    if (state_ != State::Calling || reply.serial != serial_)
        return;
    if (reply.type == Datagram::Type::Refusal || reply.terminal.adapter >= max_adapters)
        fail(EHOSTUNREACH, "it could not make a queue pair");
    adapter_.connect(*queue_, reply.terminal);
    far_adapter_ = reply.terminal.adapter;
    state_ = State::Open;
    push();
}

// It does not count on completions, which a failed adapter no longer gives.
void Lane::close()
{
    state_ = State::Closed;
    queue_.reset();
    adapter_.room += std::exchange(posted_, 0);
}

bool Lane::post(ibv_send_wr request, ibv_sge part)
{
    if (request.opcode != IBV_WR_RDMA_READ && part.length <= adapter_.longest_inline())
        request.send_flags |= IBV_SEND_INLINE;
    if (const int error = Poster::post(*queue_, request, part)) {
        close();
        owner_.broke(-EIO, fmt::format("the adapter refuses a request: {}", std::strerror(error)));
        return false;
    }
    ++posted_;
    --adapter_.room;
    return true;
}

void Lane::completed(ibv_wc_status status)
{
    if (state_ == State::Closed)
        return;
    --posted_;
    ++adapter_.room;
    request_ended(status);
}

void Lane::report(ibv_wc_status status)
{
    owner_.broke(status == IBV_WC_RETRY_EXC_ERR ? -EPIPE : -EIO,
                 fmt::format("the adapter reports: {}", ibv_wc_status_str(status)));
}

bool PacketLane::try_send(const Packet& packet)
{
    if (state_ == State::Idle)
        call();
    Buffer* const buffer = is_open() && has_room(1) ? buffers_.take() : nullptr;
    if (!buffer)
        return false;
    Header header = packet.header;
    header.size = static_cast<uint16_t>(packet.size());
    copy(buffer->bytes, bytes_of(header));
    packet.write_body(buffer->bytes + sizeof header);
    ibv_send_wr request{};
    request.opcode = IBV_WR_SEND;
    sent_.push_back(*buffer);
    return post(request, buffer->part(sizeof header + packet.size()));
}

void PacketLane::abandon()
{
    close();
    while (Buffer* const buffer = sent_.pop_front())
        buffers_.give(*buffer);
}

void PacketLane::request_ended(ibv_wc_status status)
{
    buffers_.give(*sent_.pop_front());
    if (status != IBV_WC_SUCCESS)
        report(status);
}

void EngineLane::move(Piece& piece, const Pin* pin)
{
    work_.push_back({&piece, pin, 0, IBV_WC_SUCCESS});
    if (state_ == State::Idle)
        call();
    push();
    if (is_restless())
        owner_.attend_to(*this);
}

void EngineLane::push()
{
    while (is_open() && next_ < work_.size() && has_room(2) &&
           (work_[next_].pin || move_to_host(work_[next_])))
        post_work(work_[next_++]);
}

bool EngineLane::move_to_host(Work& work)
{
    Piece& piece = *work.piece;
    if (slots_ < HostBuffer::slots_for_lane)
        work.slot = host_buffer_.fill_slot({piece.local, piece.size});
    if (!work.slot)
        return false;
    ++slots_;
    piece.local = work.slot->data();
    work.pin = &host_buffer_.pin();
    return true;
}

void EngineLane::post_work(Work& work)
{
    const Piece& piece = *work.piece;
    const bool puts = piece.direction == Direction::Put;
    ibv_send_wr request{};
    request.opcode = puts ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ;
    request.wr.rdma = {piece.key->for_adapters(piece.remote), piece.key->adapter_keys[far_adapter_]};
    work.requests = 1;
    work.status = IBV_WC_SUCCESS;
    if (!post(request, {address_of(piece.local), static_cast<uint32_t>(piece.size),
                        work.pin->local_key(adapter_.index())}))
        return;

    // An adapter acknowledges a write before it is in memory, so a packet that came through another could
    // overtake it. A read cannot.
    if (puts && far_adapter_ != 0) {
        request.opcode = IBV_WR_RDMA_READ;
        request.wr.rdma.remote_addr += piece.size - 1;
        post(request, adapter_.scrap());
        ++work.requests;
    }
}

void EngineLane::request_ended(ibv_wc_status status)
{
    Work& work = work_[flushed_];
    if (work.status == IBV_WC_SUCCESS)
        work.status = status;
    if (--work.requests > 0)
        return;

    status = work.status;
    const bool bad_key = status == IBV_WC_REM_ACCESS_ERR, bad_buffer = status == IBV_WC_LOC_PROT_ERR;
    if (status != IBV_WC_SUCCESS && is_open())
        state_ = State::Mending;
    if (status == IBV_WC_SUCCESS || bad_key || bad_buffer) {
        end_work(flushed_, bad_key ? -EACCES : bad_buffer ? -EFAULT : 0);
    } else {
        ++flushed_;
        if (status != IBV_WC_WR_FLUSH_ERR)
            report(status);
    }

    if (state_ == State::Mending && posted_ == 0) {
        next_ = flushed_ = 0;
        call();
    }
}

void EngineLane::abandon(int result)
{
    close();
    while (!work_.empty())
        end_work(0, result);
}

void EngineLane::end_work(size_t index, int result)
{
    Piece& piece = *work_[index].piece;
    if (HostBuffer::Slot* const slot = work_[index].slot) {
        host_buffer_.give(*slot);
        --slots_;
    }
    work_.erase(work_.begin() + static_cast<ptrdiff_t>(index));
    next_ -= index < next_;
    owner_.moved(piece, result);
}

} // namespace nagi::llc
