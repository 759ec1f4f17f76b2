#pragma once

#include <rdma/fi_endpoint.h>
#include <rdma/fi_tagged.h>

#include "comm/fabric/address_vector.h"
#include "comm/fabric/completion_queue.h"
#include "comm/fabric/counter.h"
#include "comm/fabric/event_queue.h"

namespace nagi::fabric {

// All that any of libfabric's calls can say of a send or a receive.
struct Transfer {
    Pieces pieces;
    fi_addr_t peer;
    uint64_t tag = 0;
    uint64_t ignore = 0;
    uint64_t data = 0;
    void* context = nullptr;
    uint64_t flags; // With FI_MSG or FI_TAGGED. FI_COMPLETION says whether a success is reported.
};

// One context of LLC's. endpoint.cpp sets it up, and transfers.cpp has its sends and receives.
class Endpoint final : public Object<Endpoint, fid_ep, FI_CLASS_EP>, Reporter::Source {
public:
    // The sending or the receiving half.
    struct Side {
        Use<CompletionQueue> queue;
        Use<Counter> counter;
        uint64_t default_flags = 0;
        uint64_t forced_flags = 0; // FI_COMPLETION, unless it is selective
        bool is_ready = false;
    };

    Endpoint(Domain& domain, const fi_info& info);
    ~Endpoint();

    void bind(fid_t other, uint64_t flags);
    void control(int command, void* argument);
    llc_address address() const;

    const Side& sending() const { return sending_; }
    const Side& receiving() const { return receiving_; }

    int send(const Transfer& transfer);
    void receive(const Transfer& transfer);
    void peek(const Transfer& transfer);
    void receive_claimed(const Transfer& transfer);
    int cancel(void* context);

private:
    struct CloseContext {
        void operator()(llc_context* llc) const;
    };
    class Draft;

    void bind_queue(CompletionQueue& queue, uint64_t flags);
    void bind_counter(Counter& counter, uint64_t flags);
    void bind_addresses(AddressVector& addresses);
    void enable();
    Side& side_named_in(uint64_t flags);
    void for_sides_in(uint64_t flags, auto work);

    Domain::Guard lock_for(const Side& side);
    int source_of(const Transfer& transfer) const;
    iovec copy_to_spare(Pieces pieces);
    void take_claimed(Draft& draft, llc_message* message, Pieces pieces);
    void collect() override;
    void end_send(Operation& operation, int result);
    void end_receive(Operation& operation, const llc_status& status);
    void report(const Side& side, Operation& operation);

    Use<Domain> domain_;
    uint64_t capabilities_;
    std::unique_ptr<llc_context, CloseContext> llc_;
    Peers peers_;
    Side sending_, receiving_;
    Underway underway_;
    // An injected message is sent from here. If LLC cannot take it at once, its operation keeps this.
    std::unique_ptr<Staging> spare_;
    size_t injections_underway_ = 0;
    Use<AddressVector> addresses_;
    Use<EventQueue> events_;
};

extern fi_ops_msg message_calls;
extern fi_ops_tagged tagged_calls;

} // namespace nagi::fabric
