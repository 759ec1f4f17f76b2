#pragma once

#include "comm/llc/verbs/buffers.h"

namespace nagi::llc {

// Sets up a connection, or says that a context is closing. It may be lost, or come twice.
struct Datagram {
    enum class Type : uint32_t { Call, Reply, Refusal, Goodbye };

    uint32_t version = wire_version;
    Type type;
    uint64_t to = 0;
    Address from{};
    uint32_t lane = 0;
    uint32_t serial = 0; // Rises with each new queue pair of the caller's lane
    Terminal terminal{};
};

// Whoever posts a send. The request's id is its address.
class Poster {
public:
    virtual void completed(ibv_wc_status status) = 0;

protected:
    ~Poster() = default;
    // Gives an errno, or 0.
    int post(ibv_qp& queue, ibv_send_wr request, ibv_sge part);
};

// What all peers share, on the first adapter: buffers to receive into, and the queue pair for datagrams.
class Exchange final : Poster {
public:
    // Fills in the address's way to this adapter.
    Exchange(Adapter& adapter, Buffers& buffers, Address& own);

    Adapter& adapter() const { return adapter_; }
    Buffers& buffers() { return buffers_; }
    ibv_srq* receives() const { return receives_.get(); }

    // The ids of receives are odd, since a failed completion tells nothing else.
    static Buffer* received_into(const ibv_wc& completion);
    void post_receive(Buffer& buffer);

    bool is_datagram(const ibv_wc& completion) const { return completion.qp_num == datagrams_->qp_num; }
    // Nothing, unless its sender knew this context's id.
    std::optional<Datagram> read_datagram(const ibv_wc& completion, const Buffer& buffer) const;
    void send_datagram(const Address& to, ibv_ah& handle, Datagram datagram);
    bool is_idle() const { return sent_.empty(); }

private:
    void completed(ibv_wc_status status) override;

    Adapter& adapter_;
    const Address& own_;
    Buffers& buffers_;
    Owned<ibv_srq, ibv_destroy_srq> receives_;
    QueuePair datagrams_;
    BufferList sent_;
    unsigned room_;
};

} // namespace nagi::llc
