// Peers on other nodes, through libibverbs.
#pragma once

#include <unordered_map>

#include "comm/llc/verbs/lane.h"

namespace nagi::llc {

class Network;
class Remote;

class NetworkClient {
public:
    // For a context that calls. Null if it has been given up.
    virtual Remote* remote_at(const Address& address) = 0;
    virtual void arrived(Peer& peer, Header header, Bytes bytes) = 0;
    virtual void moved(Piece& piece, int result) = 0;
    // It must not act on this until the network's call has returned.
    virtual void broke(Peer& peer, int result, const std::string& cause) = 0;

protected:
    ~NetworkClient() = default;
};

// One peer's lanes, and the responders to its own.
class Remote final : LaneOwner {
public:
    Remote(Network& network, Peer& peer, const Address& address);

    bool try_send(const Packet& packet);
    void move(Piece& piece, const Pin* pin, unsigned engine);

    bool is_connected() const { return packets_.is_open(); }
    bool is_drained() const { return packets_.is_drained(); }
    bool has_called() const { return responders_.contains(0); }

    // For one that is not connected.
    void wave_goodbye() { send_datagram({.type = Datagram::Type::Goodbye}); }
    // Ends all traffic, in both directions.
    void close(int result);
    // Once the receives that it had begun have come back.
    void release();

private:
    friend class Network;

    struct Responder {
        uint32_t serial = 0;
        QueuePair queue;
    };

    void hear(const Datagram& datagram);
    void answer(const Datagram& call);

    void send_datagram(const Datagram& datagram) override;
    void moved(Piece& piece, int result) override;
    void broke(int result, const std::string& cause) override;
    void attend_to(Lane& lane) override;

    Network& network_;
    Peer& peer_;
    Address address_;
    AddressHandle handle_;
    unsigned searches_for_path_ = 0;
    PacketLane packets_;
    std::vector<std::unique_ptr<EngineLane>> engines_;
    std::map<uint32_t, Responder> responders_;
};

class Network {
public:
    static constexpr std::chrono::milliseconds tick_length{100};

    Network(Address& own, const Settings& settings, NetworkClient& client);

    unsigned engines() const { return engines_; }
    size_t longest_piece() const { return longest_piece_; }
    Pins& pins() { return pins_; }
    Buffers& buffers() { return buffers_; }
    HostBuffer& host_buffer() { return host_buffer_; }
    bool has_sent_datagrams() const { return has_failed_ || exchange_.is_idle(); }
    bool has_failed() const { return has_failed_; }

    void poll();
    void tick();

private:
    friend class Remote;

    Adapter& adapter_of_lane(unsigned lane) const;
    void received(const ibv_wc& completion, Buffer& buffer);

    NetworkClient& client_;
    std::vector<std::unique_ptr<Adapter>> adapters_;
    unsigned engines_;
    unsigned most_calls_;
    size_t longest_piece_ = SIZE_MAX;
    bool has_failed_ = false;
    Pins pins_{adapters_};
    Buffers buffers_{pins_};
    HostBuffer host_buffer_;
    Exchange exchange_;
    std::unordered_map<uint32_t, Remote*> by_responder_; // Of the lanes for packets
    List<Lane, &Lane::link> restless_;
};

} // namespace nagi::llc
