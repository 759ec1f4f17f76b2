#include "comm/llc/verbs/network.h"

namespace nagi::llc {

Remote::Remote(Network& network, Peer& peer, const Address& address)
    : network_(network), peer_(peer), address_(address), packets_(*this, network.exchange_),
      engines_(network.engines())
{
}

bool Remote::try_send(const Packet& packet)
{
    // The peer may learn from this packet of an unmap, and must then find the key dead.
    network_.pins_.sweep();
    return packets_.try_send(packet);
}

void Remote::move(Piece& piece, const Pin* pin, unsigned engine)
{
    if (!engines_[engine])
        engines_[engine] =
            std::make_unique<EngineLane>(static_cast<LaneOwner&>(*this), network_.adapter_of_lane(1 + engine),
                                         network_.host_buffer_, engine);
    engines_[engine]->move(piece, pin);
}

void Remote::close(int result)
{
    for (auto& [lane, responder] : responders_)
        if (responder.queue)
            break_queue(*responder.queue);
    packets_.abandon();
    for (const auto& engine : engines_)
        if (engine)
            engine->abandon(result);
}

void Remote::release()
{
    for (const auto& [lane, responder] : std::exchange(responders_, {}))
        if (responder.queue && lane == 0)
            network_.by_responder_.erase(responder.queue->qp_num);
    if (network_.exchange_.is_idle())
        handle_.reset();
}

void Remote::hear(const Datagram& datagram)
{
    try {
        if (datagram.type == Datagram::Type::Goodbye)
            network_.client_.arrived(peer_, {Kind::Goodbye}, {});
        else if (datagram.type == Datagram::Type::Call)
            answer(datagram);
        else if (datagram.lane == 0)
            packets_.replied(datagram);
        else
            engines_.at(datagram.lane - 1)->replied(datagram);
    } catch (const Error& error) {
        if (datagram.type == Datagram::Type::Call)
            send_datagram(
                {.type = Datagram::Type::Refusal, .lane = datagram.lane, .serial = datagram.serial});
        broke(error.result(), error.what());
    }
}

void Remote::answer(const Datagram& call)
{
    // Its nth adapter leads to ours, or to one that we have.
    const Adapter& adapter = *network_.adapters_[call.terminal.adapter % network_.adapters_.size()];
    Responder& responder = responders_[call.lane];
    if (call.serial < responder.serial)
        return;
    if (call.serial > responder.serial) {
        const bool takes_packets = call.lane == 0;
        QueuePair queue = adapter.make_queue(1, takes_packets ? network_.exchange_.receives() : nullptr);
        adapter.connect(*queue, call.terminal);
        if (takes_packets)
            network_.by_responder_[queue->qp_num] = this;
        responder = {call.serial, std::move(queue)};
    }
    send_datagram({.type = Datagram::Type::Reply,
                   .lane = call.lane,
                   .serial = call.serial,
                   .terminal = adapter.terminal(*responder.queue)});
}

void Remote::send_datagram(const Datagram& datagram)
{
    // On Ethernet each search asks for the peer's MAC address, and may take a second.
    constexpr unsigned most_searches = 5;
    if (!handle_)
        handle_ = network_.exchange_.adapter().handle_for(address_.gid, address_.lid);
    if (handle_)
        network_.exchange_.send_datagram(address_, *handle_, datagram);
    else if (++searches_for_path_ >= most_searches)
        broke(-EHOSTUNREACH, fmt::format("no path leads to its adapter: {}", std::strerror(errno)));
}

void Remote::moved(Piece& piece, int result) { network_.client_.moved(piece, result); }

void Remote::broke(int result, const std::string& cause) { network_.client_.broke(peer_, result, cause); }

void Remote::attend_to(Lane& lane)
{
    if (!std::exchange(lane.attended, true))
        network_.restless_.push_back(lane);
}

} // namespace nagi::llc
