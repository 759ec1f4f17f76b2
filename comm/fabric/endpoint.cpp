#include "comm/fabric/endpoint.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_collective.h>

#include <cinttypes>
#include <cstring>

#include "comm/fabric/info.h"
#include "comm/fabric/offer.h"
#include "comm/fabric/provider.h"

namespace nagi::fabric {
namespace {

// Programs learn the size by giving too little room.
int get_name(fid_t endpoint, void* to, size_t* size)
{
    return answer([&] {
        const llc_address address = Endpoint::of(endpoint).address();
        const size_t room = std::exchange(*size, sizeof address);
        if (room)
            std::memcpy(to, &address, std::min(room, sizeof address));
        return room < sizeof address ? -FI_ETOOSMALL : 0;
    });
}

fi_ops_ep endpoint_calls{
    .size = sizeof(fi_ops_ep),
    .cancel = [](fid_t endpoint, void* context) -> ssize_t { return Endpoint::of(endpoint).cancel(context); },
    .getopt = [](fid_t, int, int, void*, size_t*) { return -FI_ENOPROTOOPT; },
    .setopt = [](fid_t, int, int, const void*, size_t) { return -FI_ENOPROTOOPT; },
    .tx_ctx = absent,
    .rx_ctx = absent,
    .rx_size_left = absent,
    .tx_size_left = absent,
};

// A table is its size, and then only calls.
template <class Table> constexpr Table all_absent()
{
    return []<size_t... place>(std::index_sequence<place...>)
    {
        return Table{sizeof(Table), (void(place), absent)...};
    }
    (std::make_index_sequence<sizeof(Table) / sizeof(void*) - 1>());
}

fi_ops_rma rma_calls = all_absent<fi_ops_rma>();
fi_ops_atomic atomic_calls = all_absent<fi_ops_atomic>();
fi_ops_collective collective_calls = all_absent<fi_ops_collective>();
fi_ops_cm connection_calls = [] {
    auto calls = all_absent<fi_ops_cm>();
    calls.getname = get_name;
    return calls;
}();

llc_context* open_context(const fi_info& info)
{
    if (const char* unmet = find_unmet(info))
        refuse(FI_EINVAL, unmet);
    llc_context* llc = nullptr;
    checked(llc_open(&llc));
    return llc;
}

} // namespace

void Endpoint::CloseContext::operator()(llc_context* llc) const
{
    if (llc_counters counters; llc_read_counters(llc, &counters) == 0)
        FI_INFO(&provider, FI_LOG_EP_CTRL, "closing an endpoint with %" PRIu64 " peers in use\n",
                counters.peers_in_use);
    if (llc_close(llc) < 0)
        FI_WARN(&provider, FI_LOG_EP_CTRL, "%s\n", llc_error());
}

Endpoint::Endpoint(Domain& domain, const fi_info& info)
    : domain_(domain), capabilities_(info.caps), llc_(open_context(info)), peers_(llc_.get())
{
    sending_.default_flags = info.tx_attr ? info.tx_attr->op_flags : 0;
    receiving_.default_flags = info.rx_attr ? info.rx_attr->op_flags : 0;
    ops = &endpoint_calls;
    cm = &connection_calls;
    msg = &message_calls;
    tagged = &tagged_calls;
    rma = &rma_calls;
    atomic = &atomic_calls;
    collective = &collective_calls;
}

void Endpoint::for_sides_in(uint64_t flags, auto work)
{
    if (flags & FI_SEND)
        work(sending_);
    if (flags & FI_RECV)
        work(receiving_);
}

Endpoint::~Endpoint()
{
    auto guard = domain_->lock();
    // The program cannot know that these have yet to leave.
    for (; injections_underway_; collect()) {
        guard.reset();
        sched_yield();
        guard = domain_->lock();
    }
    for_sides_in(FI_SEND | FI_RECV, [&](Side& side) {
        if (side.queue)
            side.queue->detach(*this);
        if (side.counter)
            side.counter->detach(*this);
    });
    if (addresses_)
        addresses_->detach(peers_);

    // Closing may wait for peers. Until it has ended, LLC may use the copies that the operations hold.
    guard.reset();
    llc_.reset();
    guard = domain_->lock();
    while (Operation* operation = underway_.first()) {
        Underway::remove(*operation);
        domain_->operations().give_back(*operation);
    }
}

llc_address Endpoint::address() const
{
    llc_address address;
    checked(llc_own_address(llc_.get(), &address));
    return address;
}

void Endpoint::bind(fid_t other, uint64_t flags)
{
    const auto guard = domain_->lock();
    require(!sending_.is_ready && !receiving_.is_ready, FI_EOPBADSTATE, "the endpoint is already enabled");
    const auto in_domain = [&](auto& object) -> auto&
    {
        require(&object.domain() == &*domain_, FI_EDOMAIN, "what is to be bound belongs to another domain");
        return object;
    };
    switch (other->fclass) {
    case FI_CLASS_CQ:
        return bind_queue(in_domain(CompletionQueue::of(other)), flags);
    case FI_CLASS_CNTR:
        return bind_counter(in_domain(Counter::of(other)), flags);
    case FI_CLASS_AV:
        return bind_addresses(in_domain(AddressVector::of(other)));
    case FI_CLASS_EQ:
        events_ = Use(EventQueue::of(other));
        return;
    default:
        refuse(FI_EINVAL, "an endpoint is bound only to queues, counters and an address vector");
    }
}

void Endpoint::bind_queue(CompletionQueue& queue, uint64_t flags)
{
    require(within(flags, FI_SEND | FI_RECV | FI_SELECTIVE_COMPLETION), FI_EBADFLAGS,
            "a flag for binding a completion queue is not supported");
    for_sides_in(flags,
                 [](Side& side) { require(!side.queue, FI_EINVAL, "a completion queue is already bound"); });
    for_sides_in(flags, [&](Side& side) {
        queue.attach(*this);
        side.queue = Use(queue);
        side.forced_flags = flags & FI_SELECTIVE_COMPLETION ? 0 : FI_COMPLETION;
    });
}

void Endpoint::bind_counter(Counter& counter, uint64_t flags)
{
    require(within(flags, FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE),
            FI_EBADFLAGS, "a flag for binding a counter is not supported");
    for_sides_in(flags, [](Side& side) { require(!side.counter, FI_EINVAL, "a counter is already bound"); });
    for_sides_in(flags, [&](Side& side) {
        counter.attach(*this);
        side.counter = Use(counter);
    });
}

void Endpoint::bind_addresses(AddressVector& addresses)
{
    require(!addresses_, FI_EINVAL, "an address vector is already bound");
    // An earlier try may have failed halfway.
    peers_ = Peers(llc_.get());
    addresses.attach(peers_);
    addresses_ = Use(addresses);
}

void Endpoint::control(int command, void* argument)
{
    const auto guard = domain_->lock();
    auto* flags = static_cast<uint64_t*>(argument);
    switch (command) {
    case FI_ENABLE:
        return enable();
    case FI_GETOPSFLAG:
        *flags = side_named_in(*flags).default_flags;
        return;
    case FI_SETOPSFLAG:
        require(
            within(*flags, *flags & FI_SEND ? FI_SEND | default_send_flags : FI_RECV | default_receive_flags),
            FI_EBADFLAGS, "a default flag is not supported");
        side_named_in(*flags).default_flags = *flags & ~(FI_SEND | FI_RECV);
        return;
    default:
        refuse(FI_ENOSYS, "an endpoint has no such control");
    }
}

void Endpoint::enable()
{
    const uint64_t directions = directions_of(capabilities_);
    require(bool(addresses_), FI_ENOAV, "the endpoint has no address vector");
    for_sides_in(directions, [](Side& side) {
        require(bool(side.queue), FI_ENOCQ, "each direction of an endpoint needs a completion queue");
    });
    for_sides_in(directions, [](Side& side) { side.is_ready = true; });
}

Endpoint::Side& Endpoint::side_named_in(uint64_t flags)
{
    require(!(flags & FI_SEND) != !(flags & FI_RECV), FI_EINVAL, "the flags must name one direction");
    return flags & FI_SEND ? sending_ : receiving_;
}

} // namespace nagi::fabric
