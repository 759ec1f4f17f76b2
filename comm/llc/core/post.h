#pragma once

#include <unordered_map>

#include "comm/llc/core/directory.h"
#include "comm/llc/core/peer.h"
#include "comm/llc/local/inbox.h"

namespace nagi::llc {

// A context's peers, and the ways to them. One lock covers it and all that stands on it.
class Post {
public:
    // `rank` is -1 outside a job.
    Post(Settings settings, int rank, bool wants_network, NetworkClient& client);

    SpinLock lock;
    Requests requests;
    llc_counters counters{};
    uint64_t events = 0; // Rises with each bit of useful work

    const Settings& settings() const { return settings_; }
    const Address& own_address() const { return own_; }
    Inbox& inbox() { return inbox_; }
    Network* network() { return network_.get(); }

    // Numbers
    void join(std::unique_ptr<Directory> job, int size);
    int add_peer(const Address& address);
    bool is_job() const { return own_.rank >= 0; }
    int size() const { return static_cast<int>(by_number_.size()); }
    int rank() const;

    // These bring a peer into use.
    Peer& peer(int number)
    {
        Peer* const known = static_cast<size_t>(number) < by_number_.size() ? by_number_[number] : nullptr;
        return known ? *known : introduce(number);
    }
    Peer& peer_at(const Address& address);

    const std::vector<std::unique_ptr<Peer>>& peers() const { return peers_; }
    // Those that have a ring in the inbox.
    const std::vector<Peer*>& visitors() const { return visitors_; }
    void admit_visitors();

    bool try_send(Peer& peer, const Packet& packet)
    {
        return peer.backlog.empty() &&
               (peer.writer.try_write(packet) || try_other_ways(peer, Packet(packet)));
    }

    // It copies what cannot go at once. A peer that has been given up gets nothing.
    void send(Peer& peer, const Packet& packet)
    {
        if (!try_send(peer, packet)) [[unlikely]]
            park(peer, Packet(packet), nullptr);
    }

    OUT_OF_LINE void park(Peer& peer, const Packet& packet, Request* request);
    bool has_backlog() const { return !backlogged_.empty(); }
    void send_backlog();

    // The peer must not have been given up. The packet names the asker, by name_of().
    void ask(Peer& peer, Asker& asker, const Packet& packet);
    static uint64_t name_of(Asker& asker) { return address_of(&asker); }
    void answer(Peer& peer, uint64_t asker, int result, Bytes data = {});
    static void take_answer(Peer& peer, const Header& header, Bytes data);

    void condemn(Peer& peer, int result, const std::string& cause);
    Peer* next_condemned();
    bool has_condemned() const { return !condemned_.empty(); }
    // Fails all that is on its way to the peer, or waits for its answer.
    void give_up(Peer& peer);
    // Frees the way to it, some time after that.
    static void release(Peer& peer);

private:
    OUT_OF_LINE Peer& introduce(int number);
    Peer& add_to_use(const Address& address, int number);
    void find_way(Peer& peer);
    OUT_OF_LINE bool try_other_ways(Peer& peer, const Packet& packet);

    std::vector<Peer*> by_number_;
    std::vector<Peer*> visitors_;
    std::vector<Peer*> backlogged_;
    std::vector<Peer*> condemned_;
    Settings settings_;
    Address own_{};
    Inbox inbox_;
    std::unique_ptr<Network> network_;
    std::string why_no_network_ = "this job has one node";
    std::unique_ptr<Directory> directory_;
    std::unordered_map<uint64_t, Peer*> by_id_;
    std::vector<std::unique_ptr<Peer>> peers_;
};

} // namespace nagi::llc
