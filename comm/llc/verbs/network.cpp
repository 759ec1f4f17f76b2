#include "comm/llc/verbs/network.h"

namespace nagi::llc {

Network::Network(Address& own, const Settings& settings, NetworkClient& client)
    : client_(client), adapters_(Adapter::open_all(settings)),
      engines_(settings.engines.value_or(adapters_.size())), most_calls_(settings.timeout / tick_length),
      host_buffer_(pins_, *adapters_.front(), settings), exchange_(*adapters_.front(), buffers_, own)
{
    for (const auto& adapter : adapters_)
        longest_piece_ = std::min(longest_piece_, adapter->longest_message());
}

// Lane 0 is for packets, and the others are the engines.
Adapter& Network::adapter_of_lane(unsigned lane) const
{
    return *adapters_[lane == 0 ? 0 : (lane - 1) % adapters_.size()];
}

void Network::poll()
{
    for (const auto& adapter : adapters_) {
        // One at a time, so that none is lost to an exception.
        ibv_wc completion;
        for (unsigned count = 0; count < 64 && ibv_poll_cq(adapter->completions(), 1, &completion) > 0;
             ++count)
            if (Buffer* const buffer = Exchange::received_into(completion)) {
                received(completion, *buffer);
                exchange_.post_receive(*buffer);
            } else {
                pointer_to<Poster>(completion.wr_id)->completed(completion.status);
            }
    }
    for (Lane& lane : restless_) {
        lane.push();
        if (!lane.is_restless()) {
            lane.attended = false;
            restless_.remove(lane);
        }
    }
}

void Network::received(const ibv_wc& completion, Buffer& buffer)
{
    if (completion.status != IBV_WC_SUCCESS)
        return;
    if (!exchange_.is_datagram(completion)) {
        Bytes bytes(buffer.bytes, completion.byte_len);
        const auto header = take<Header>(bytes);
        if (const auto remote = by_responder_.find(completion.qp_num); remote != by_responder_.end())
            client_.arrived(remote->second->peer_, header, bytes);
    } else if (const auto datagram = exchange_.read_datagram(completion, buffer)) {
        if (Remote* const remote = client_.remote_at(datagram->from))
            remote->hear(*datagram);
    }
}

void Network::tick()
{
    for (const auto& adapter : adapters_)
        has_failed_ |= adapter->read_events();
    for (Lane& lane : restless_)
        lane.tick(most_calls_);
}

} // namespace nagi::llc
