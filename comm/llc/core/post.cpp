#include "comm/llc/core/post.h"

namespace nagi::llc {

Post::Post(Settings settings, int rank, bool wants_network, NetworkClient& client)
    : settings_(std::move(settings)), inbox_(own_, settings_.copy),
      directory_(std::make_unique<AddressBook>())
{
    own_.rank = rank;
    try {
        if (wants_network || settings_.network_always)
            network_ = std::make_unique<Network>(own_, settings_, client);
    } catch (const Error& error) {
        if (settings_.network_always || !settings_.devices.empty())
            throw;
        own_.datagram_queue = 0;
        why_no_network_ = error.what();
    }
}

void Post::join(std::unique_ptr<Directory> job, int size)
{
    directory_ = std::move(job);
    by_number_.resize(size);
}

int Post::add_peer(const Address& address)
{
    if (is_job())
        fail(EPERM, "the peers of a job are its ranks");
    if (address.id == 0 || address.node == 0 || address.pid == 0 || address.rank < -1 ||
        address.datagram_queue >> 24 != 0)
        fail(EINVAL, "that is no address from llc_own_address()");
    if (address.rank != -1)
        fail(EPERM, "that is the address of a rank, which only its job may use");
    const int number = static_cast<AddressBook&>(*directory_).add(address);
    by_number_.resize(std::max<size_t>(by_number_.size(), number + 1));
    if (const auto known = by_id_.find(address.id); known != by_id_.end()) {
        known->second->number = number;
        by_number_[number] = known->second;
    }
    return number;
}

int Post::rank() const
{
    const int number = directory_->number_of(own_);
    if (number == LLC_ANY_PEER)
        fail(ENOENT, "this context's own address is not among its peers");
    return number;
}

Peer& Post::introduce(int number)
{
    if (number < 0 || number >= size())
        fail(EINVAL, "there is no peer {}: this context has {}", number, size());
    try {
        return peer_at(directory_->address_of(number));
    } catch (const Error& error) {
        Peer& peer = add_to_use({}, number);
        condemn(peer, error.result(), error.what());
        return peer;
    }
}

Peer& Post::peer_at(const Address& address)
{
    if (const auto known = by_id_.find(address.id); known != by_id_.end())
        return *known->second;
    Peer& peer = add_to_use(address, directory_->number_of(address));
    by_id_.emplace(address.id, &peer);
    try {
        find_way(peer);
    } catch (const Error& error) {
        condemn(peer, error.result(), error.what());
    }
    return peer;
}

Peer& Post::add_to_use(const Address& address, int number)
{
    Peer& peer = *peers_.emplace_back(std::make_unique<Peer>());
    peer.address = address;
    peer.number = number;
    if (number != LLC_ANY_PEER)
        by_number_[number] = &peer;
    return peer;
}

void Post::find_way(Peer& peer)
{
    const Address& address = peer.address;
    if (address.node == own_.node && (!settings_.network_always || address.id == own_.id))
        peer.neighbour = std::make_unique<Neighbour>(own_, address, settings_.copy);
    else if (!network_)
        fail(EHOSTUNREACH, "it is on another node or in another container, and {}", why_no_network_);
    else if (address.datagram_queue == 0)
        fail(EHOSTUNREACH, "it is on another node or in another container, and has no RDMA device");
    else
        peer.remote = std::make_unique<Remote>(*network_, peer, address);
}

void Post::admit_visitors()
{
    inbox_.for_new_rings([&](const Address& address, size_t seat) {
        Peer& peer = peer_at(address);
        if (peer.error)
            return inbox_.turn_away(address);
        try {
            peer.reader = inbox_.reader_of(seat);
            visitors_.push_back(&peer);
        } catch (const Error& error) {
            condemn(peer, error.result(), error.what());
        }
    });
}

bool Post::try_other_ways(Peer& peer, const Packet& packet)
{
    if (peer.fate)
        return false;
    try {
        if (peer.remote)
            return peer.remote->try_send(packet);
        if (!peer.writer)
            peer.writer = peer.neighbour->make_ring();
    } catch (const Error& error) {
        condemn(peer, error.result(), error.what());
    }
    return is_on_card ? peer.writer.try_write_from_card(packet) : peer.writer.try_write(packet);
}

void Post::park(Peer& peer, const Packet& packet, Request* request)
{
    if (peer.error) {
        if (request)
            requests.finish(*request, peer.error);
        return;
    }
    Parcel parcel{packet.header, std::vector<std::byte>(packet.size()), request};
    packet.write_body(parcel.body.data());
    if (peer.backlog.empty())
        backlogged_.push_back(&peer);
    peer.backlog.push_back(std::move(parcel));
}

void Post::send_backlog()
{
    for (Peer* const peer : backlogged_)
        for (; !peer->backlog.empty(); peer->backlog.pop_front(), ++events) {
            const Parcel& parcel = peer->backlog.front();
            if (!try_other_ways(*peer, {parcel.header, parcel.body}))
                break;
            if (parcel.request)
                requests.finish(*parcel.request, 0);
        }
    std::erase_if(backlogged_, [](const Peer* peer) { return peer->backlog.empty(); });
}

void Post::ask(Peer& peer, Asker& asker, const Packet& packet)
{
    send(peer, packet);
    peer.askers.push_back(asker);
}

void Post::answer(Peer& peer, uint64_t asker, int result, Bytes data)
{
    send(peer, {{.kind = Kind::Answer, .mark = static_cast<uint32_t>(result), .word = asker}, data});
}

void Post::take_answer(Peer& peer, const Header& header, Bytes data)
{
    Asker& asker = *pointer_to<Asker>(header.word);
    peer.askers.remove(asker);
    asker.answered(static_cast<int>(header.mark), data);
}

void Post::condemn(Peer& peer, int result, const std::string& cause)
{
    if (peer.fate)
        return;
    condemned_.push_back(&peer);
    peer.fate = result;
    peer.cause = cause;
}

Peer* Post::next_condemned()
{
    if (condemned_.empty())
        return nullptr;
    Peer* const peer = condemned_.back();
    condemned_.pop_back();
    return peer;
}

void Post::release(Peer& peer)
{
    peer.neighbour.reset();
    if (peer.remote)
        peer.remote->release();
}

void Post::give_up(Peer& peer)
{
    peer.error = peer.fate;
    peer.is_heard = false;
    peer.writer = {};
    peer.reader.discard();
    if (peer.address.node == own_.node)
        inbox_.turn_away(peer.address);
    std::erase(visitors_, &peer);
    std::erase(backlogged_, &peer);
    for (const Parcel& parcel : std::exchange(peer.backlog, {}))
        if (parcel.request)
            requests.finish(*parcel.request, peer.error);
    if (peer.remote)
        peer.remote->close(peer.error);
    while (Asker* const asker = peer.askers.pop_front())
        asker->answered(peer.error, {});
}

} // namespace nagi::llc
