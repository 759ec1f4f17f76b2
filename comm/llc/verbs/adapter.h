#pragma once

#include <memory>
#include <vector>

#include <infiniband/verbs.h>

#include "comm/llc/support/settings.h"
#include "comm/llc/wire/address.h"

namespace nagi::llc {

template <auto destroy> struct Destroyer {
    template <class T> void operator()(T* object) const { destroy(object); }
};

template <class T, auto destroy> using Owned = std::unique_ptr<T, Destroyer<destroy>>;
using QueuePair = Owned<ibv_qp, ibv_destroy_qp>;
using CompletionQueue = Owned<ibv_cq, ibv_destroy_cq>;
using MemoryRegion = Owned<ibv_mr, ibv_dereg_mr>;
using AddressHandle = Owned<ibv_ah, ibv_destroy_ah>;

// One end of a connection, as the other must know it.
struct Terminal {
    Gid gid;
    uint32_t queue;
    uint32_t first_sequence;
    uint16_t lid;
    uint8_t mtu;
    uint8_t reads;
    uint32_t adapter;
};

// One port of an RDMA device.
class Adapter {
public:
    static constexpr uint32_t datagram_key = 0x4c4c43;

    // Those that the settings name, or else the fastest. Throws if there is none.
    static std::vector<std::unique_ptr<Adapter>> open_all(const Settings& settings);

    Adapter(std::shared_ptr<ibv_context> device, uint8_t port, unsigned index, const Settings& settings);

    ibv_pd* domain() const { return domain_.get(); }
    ibv_cq* completions() const { return completions_.get(); }
    unsigned index() const { return index_; }
    unsigned longest_inline() const { return longest_inline_; }
    size_t longest_message() const { return std::min<size_t>(port_facts_.max_msg_sz, 1 << 30); }

    // True if one of them says that the adapter will never work again.
    bool read_events() const;

    Terminal terminal(const ibv_qp& queue) const;
    QueuePair make_datagram_queue(unsigned depth, ibv_srq* receives) const;
    QueuePair make_queue(unsigned depth, ibv_srq* receives) const;
    // These two are for work whose completions Network::poll() must not see.
    CompletionQueue make_completions(int entries) const;
    QueuePair make_queue_apart(unsigned depth, ibv_cq& completions) const;
    void connect(ibv_qp& queue, const Terminal& other) const;
    // Null if there is no way there.
    AddressHandle handle_for(const Gid& gid, uint16_t lid) const;

    // A byte for reads whose data is not wanted.
    ibv_sge scrap() const { return {reinterpret_cast<uintptr_t>(scrap_->addr), 1, scrap_->lkey}; }

    unsigned room = 0; // For sends, in the completion queue

private:
    ibv_ah_attr path_to(const Gid& gid, uint16_t lid) const;
    QueuePair try_to_create(ibv_qp_type type, unsigned depth, ibv_srq* receives, ibv_cq* completions) const;
    QueuePair create(ibv_qp_type type, unsigned depth, ibv_srq* receives, ibv_cq* completions) const;

    std::shared_ptr<ibv_context> device_;
    uint8_t port_;
    unsigned index_;
    const Settings& settings_;
    ibv_port_attr port_facts_{};
    ibv_gid_entry gid_{};
    uint8_t reads_ = 1;
    unsigned longest_inline_ = 128;
    uint8_t ack_timeout_;
    uint32_t first_sequence_;
    Owned<ibv_pd, ibv_dealloc_pd> domain_;
    CompletionQueue completions_;
    std::byte scrap_byte_{};
    MemoryRegion scrap_;
};

// Stops it at once. What it has posted completes with an error.
void break_queue(ibv_qp& queue);

} // namespace nagi::llc
