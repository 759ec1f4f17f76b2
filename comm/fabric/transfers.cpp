// Sends and receives. LLC does the matching, the buffering and the progress, so each is one call of its.
#include <algorithm>

#include "comm/fabric/endpoint.h"
#include "comm/fabric/offer.h"

namespace nagi::fabric {
namespace {

uint64_t llc_tag(const Transfer& transfer)
{
    return transfer.flags & FI_TAGGED ? transfer.tag & tag_bits : untagged_bit;
}

uint64_t llc_ignore(const Transfer& transfer) { return (transfer.ignore & tag_bits) | has_data_bit; }

size_t size_of(Pieces pieces)
{
    size_t size = 0;
    for (const iovec& piece : pieces)
        require(!__builtin_add_overflow(size, piece.iov_len, &size) && size <= largest_message, FI_EMSGSIZE,
                "the message is too large");
    return size;
}

iovec whole(Pieces pieces) { return pieces.empty() ? iovec{} : pieces.front(); }

[[gnu::noinline]] iovec stage(Operation& operation, Pieces pieces)
{
    const size_t size = size_of(pieces);
    operation.staging.reset(
        new Staging{std::make_unique_for_overwrite<char[]>(size), {pieces.begin(), pieces.end()}});
    return {operation.staging->bytes.get(), size};
}

iovec join(Pieces pieces, char* start)
{
    char* end = start;
    for (const iovec& piece : pieces)
        end = std::copy_n(static_cast<const char*>(piece.iov_base), piece.iov_len, end);
    return {start, static_cast<size_t>(end - start)};
}

iovec gather(Operation& operation, Pieces pieces)
{
    return pieces.size() > 1 ? join(pieces, static_cast<char*>(stage(operation, pieces).iov_base))
                             : whole(pieces);
}

[[gnu::noinline]] void scatter(const Staging& staging, size_t size)
{
    const char* from = staging.bytes.get();
    for (const iovec& piece : staging.pieces) {
        const size_t part = std::min(piece.iov_len, size);
        std::copy_n(from, part, static_cast<char*>(piece.iov_base));
        from += part;
        size -= part;
    }
}

iovec make_room(Operation& operation, Pieces pieces)
{
    const iovec room = pieces.size() > 1 ? stage(operation, pieces) : whole(pieces);
    operation.room = room.iov_len;
    return room;
}

// Where a claimed message waits between the two calls.
void*& claim_in(const Transfer& transfer)
{
    require(transfer.context, FI_EINVAL, "FI_CLAIM needs a struct fi_context");
    return static_cast<fi_context*>(transfer.context)->internal[0];
}

} // namespace

// An operation that goes back to the pool unless it is started or ended.
class Endpoint::Draft {
public:
    Draft(Endpoint& endpoint, const Transfer& transfer, uint64_t direction)
        : endpoint_(endpoint), operation_(&endpoint.domain_->operations().take())
    {
        operation_->context = transfer.context;
        operation_->flags = transfer.flags | direction;
    }
    Draft(const Draft&) = delete;
    ~Draft()
    {
        if (operation_)
            endpoint_.domain_->operations().give_back(*operation_);
    }

    Operation& operator*() const { return *operation_; }
    Operation& release() { return *std::exchange(operation_, nullptr); }

    void start(llc_request* request)
    {
        checked(llc_enqueue(endpoint_.llc_.get(), request, operation_));
        endpoint_.underway_.add(*operation_);
        release().request = request;
    }

private:
    Endpoint& endpoint_;
    Operation* operation_;
};

Domain::Guard Endpoint::lock_for(const Side& side)
{
    require(side.is_ready, FI_EOPBADSTATE, "the endpoint is not enabled for this direction");
    return domain_->lock_for_transfer();
}

int Endpoint::source_of(const Transfer& transfer) const
{
    const bool is_directed = capabilities_ & FI_DIRECTED_RECV && transfer.peer != FI_ADDR_UNSPEC;
    return is_directed ? peers_.number_of(transfer.peer) : LLC_ANY_PEER;
}

inline iovec Endpoint::copy_to_spare(Pieces pieces)
{
    require(size_of(pieces) <= inject_size, FI_EMSGSIZE, "the message is too large to inject");
    if (!spare_) [[unlikely]]
        spare_.reset(new Staging{std::make_unique_for_overwrite<char[]>(inject_size)});
    return join(pieces, spare_->bytes.get());
}

inline int Endpoint::send(const Transfer& transfer)
{
    const auto guard = lock_for(sending_);
    const int peer = peers_.number_of(transfer.peer);
    const bool has_data = transfer.flags & FI_REMOTE_CQ_DATA;
    const uint64_t tag = llc_tag(transfer) | (has_data ? has_data_bit : 0);
    const uint32_t mark = has_data ? static_cast<uint32_t>(transfer.data) : 0;
    const bool is_injected = transfer.flags & FI_INJECT;
    if (is_injected && injections_underway_ >= most_injections) [[unlikely]] {
        collect();
        return -FI_EAGAIN;
    }

    Draft draft(*this, transfer, FI_SEND);
    const auto [from, size] = is_injected ? copy_to_spare(transfer.pieces) : gather(*draft, transfer.pieces);
    const auto llc_call = transfer.flags & confirming_flags ? llc_send_confirmed : llc_send_marked;
    llc_request* request = nullptr;
    checked(llc_call(llc_.get(), peer, tag, mark, from, size, &request));
    if (!request) {
        end_send(draft.release(), 0);
        return 0;
    }
    if (is_injected)
        (*draft).staging = std::move(spare_);
    draft.start(request);
    injections_underway_ += is_injected;
    return 0;
}

inline void Endpoint::receive(const Transfer& transfer)
{
    const auto guard = lock_for(receiving_);
    const int peer = source_of(transfer);
    Draft draft(*this, transfer, FI_RECV);
    const auto [to, size] = make_room(*draft, transfer.pieces);
    llc_request* request = nullptr;
    checked(llc_receive(llc_.get(), peer, llc_tag(transfer), llc_ignore(transfer), to, size, &request));
    draft.start(request);
}

void Endpoint::peek(const Transfer& transfer)
{
    const auto guard = lock_for(receiving_);
    const int peer = source_of(transfer);
    const bool claims = transfer.flags & FI_CLAIM, discards = transfer.flags & FI_DISCARD;
    require(!claims || !discards, FI_EBADFLAGS, "a peek cannot both claim and discard");
    void** claim = claims ? &claim_in(transfer) : nullptr;

    Draft draft(*this, transfer, FI_RECV);
    llc_status status{};
    llc_message* message = nullptr;
    const int found = llc_probe(llc_.get(), peer, llc_tag(transfer), llc_ignore(transfer), &status,
                                claims || discards ? &message : nullptr);
    if (claim)
        *claim = message;
    if (found > 0 && discards)
        return take_claimed(draft, message, {});
    if (found > 0)
        status.result = 0;
    else
        status = {.result = found < 0 ? found : -ENOMSG, .peer = LLC_ANY_PEER, .tag = llc_tag(transfer)};
    (*draft).room = status.size;
    end_receive(draft.release(), status);
}

void Endpoint::receive_claimed(const Transfer& transfer)
{
    const auto guard = lock_for(receiving_);
    void*& claim = claim_in(transfer);
    require(claim, FI_EINVAL, "the context has claimed no message");
    Draft draft(*this, transfer, FI_RECV);
    take_claimed(draft, static_cast<llc_message*>(claim),
                 transfer.flags & FI_DISCARD ? Pieces{} : transfer.pieces);
    claim = nullptr;
}

void Endpoint::take_claimed(Draft& draft, llc_message* message, Pieces pieces)
{
    const auto [to, size] = make_room(*draft, pieces);
    llc_request* request = nullptr;
    checked(llc_receive_claimed(llc_.get(), message, to, size, &request));
    draft.start(request);
}

// A send, and a receive that has found its message, end as they would have.
int Endpoint::cancel(void* context)
{
    const auto guard = domain_->lock_for_transfer();
    int result = -FI_ENOENT;
    for (Operation* each = underway_.first(); context && each; each = underway_.after(*each)) {
        if (each->context != context)
            continue;
        if (each->flags & FI_RECV && llc_cancel(llc_.get(), each->request) == 0)
            return 0;
        result = 0;
    }
    return result;
}

[[gnu::flatten, gnu::noinline]] void Endpoint::collect()
{
    constexpr int batch = 32;
    llc_status statuses[batch];
    for (int count = batch; count == batch;) {
        count = llc_poll(llc_.get(), statuses, batch);
        for (int i = 0; i < count; ++i) {
            Operation& operation = *static_cast<Operation*>(statuses[i].cookie);
            Underway::remove(operation);
            injections_underway_ -= bool(operation.flags & FI_INJECT);
            if (operation.flags & FI_SEND)
                end_send(operation, statuses[i].result);
            else
                end_receive(operation, statuses[i]);
        }
    }
}

inline void Endpoint::end_send(Operation& operation, int result)
{
    operation.status = {.result = result};
    operation.source = FI_ADDR_NOTAVAIL;
    report(sending_, operation);
}

inline void Endpoint::end_receive(Operation& operation, const llc_status& status)
{
    operation.status = status;
    operation.source = peers_.index_of(status.peer);
    const bool has_arrived = status.result == 0 || status.result == -EMSGSIZE;
    if (!has_arrived) {
        operation.status.size = 0;
    } else if (operation.flags & FI_DISCARD) {
        operation.status.result = 0;
        operation.room = status.size;
    } else if (operation.staging) {
        scatter(*operation.staging, status.size);
    }
    report(receiving_, operation);
}

inline void Endpoint::report(const Side& side, Operation& operation)
{
    const bool succeeded = operation.status.result == 0;
    if (side.counter && !(operation.flags & FI_PEEK))
        side.counter->count(succeeded);
    if (operation.flags & FI_COMPLETION || !succeeded)
        side.queue->push(operation);
    else
        domain_->operations().give_back(operation);
}

namespace {

// The tagged calls differ from the others by `Kind`, and by the arguments in `tag`. The usual ones are
// flattened, so that each keeps only the branches that it can take.
template <uint64_t Kind, class... Tag> struct Sends {
    static ssize_t start(fid_ep* endpoint, const Transfer& transfer)
    {
        return answer([&] { return Endpoint::of(endpoint).send(transfer); });
    }

    static uint64_t usual_flags(fid_ep* endpoint)
    {
        const Endpoint::Side& side = Endpoint::of(endpoint).sending();
        return Kind | side.default_flags | side.forced_flags;
    }

    [[gnu::flatten]] static ssize_t plain(fid_ep* endpoint, const void* from, size_t size, void*,
                                          fi_addr_t peer, Tag... tag, void* context)
    {
        const iovec piece{const_cast<void*>(from), size};
        return start(endpoint, {.pieces{&piece, 1},
                                .peer = peer,
                                .tag{tag...},
                                .context = context,
                                .flags = usual_flags(endpoint)});
    }

    [[gnu::flatten]] static ssize_t with_data(fid_ep* endpoint, const void* from, size_t size, void*,
                                              uint64_t data, fi_addr_t peer, Tag... tag, void* context)
    {
        const iovec piece{const_cast<void*>(from), size};
        return start(endpoint, {.pieces{&piece, 1},
                                .peer = peer,
                                .tag{tag...},
                                .data = data,
                                .context = context,
                                .flags = usual_flags(endpoint) | FI_REMOTE_CQ_DATA});
    }

    static ssize_t in_pieces(fid_ep* endpoint, const iovec* pieces, void**, size_t count, fi_addr_t peer,
                             Tag... tag, void* context)
    {
        return start(endpoint, {.pieces{pieces, count},
                                .peer = peer,
                                .tag{tag...},
                                .context = context,
                                .flags = usual_flags(endpoint)});
    }

    [[gnu::flatten]] static ssize_t injected(fid_ep* endpoint, const void* from, size_t size, fi_addr_t peer,
                                             Tag... tag)
    {
        const iovec piece{const_cast<void*>(from), size};
        return start(endpoint, {.pieces{&piece, 1}, .peer = peer, .tag{tag...}, .flags = Kind | FI_INJECT});
    }

    [[gnu::flatten]] static ssize_t injected_with_data(fid_ep* endpoint, const void* from, size_t size,
                                                       uint64_t data, fi_addr_t peer, Tag... tag)
    {
        const iovec piece{const_cast<void*>(from), size};
        return start(endpoint, {.pieces{&piece, 1},
                                .peer = peer,
                                .tag{tag...},
                                .data = data,
                                .flags = Kind | FI_INJECT | FI_REMOTE_CQ_DATA});
    }
};

template <uint64_t Kind, class... Tag> struct Receives {
    static ssize_t in_pieces(fid_ep* handle, const iovec* pieces, void**, size_t count, fi_addr_t peer,
                             Tag... tag, void* context)
    {
        Endpoint& endpoint = Endpoint::of(handle);
        const uint64_t flags = Kind | endpoint.receiving().default_flags | endpoint.receiving().forced_flags;
        const uint64_t tag_and_ignore[2]{tag...};
        return answer([&] {
            endpoint.receive({.pieces{pieces, count},
                              .peer = peer,
                              .tag = tag_and_ignore[0],
                              .ignore = tag_and_ignore[1],
                              .context = context,
                              .flags = flags});
        });
    }

    [[gnu::flatten]] static ssize_t plain(fid_ep* endpoint, void* to, size_t size, void*, fi_addr_t peer,
                                          Tag... tag, void* context)
    {
        const iovec piece{to, size};
        return in_pieces(endpoint, &piece, nullptr, 1, peer, tag..., context);
    }
};

Transfer transfer_of(const fi_msg& message, uint64_t flags)
{
    return {.pieces{message.msg_iov, message.iov_count},
            .peer = message.addr,
            .data = message.data,
            .context = message.context,
            .flags = FI_MSG | (flags & ~FI_TAGGED)};
}

Transfer transfer_of(const fi_msg_tagged& message, uint64_t flags)
{
    return {.pieces{message.msg_iov, message.iov_count},
            .peer = message.addr,
            .tag = message.tag,
            .ignore = message.ignore,
            .data = message.data,
            .context = message.context,
            .flags = FI_TAGGED | (flags & ~FI_MSG)};
}

constexpr uint64_t harmless_flags = FI_MORE | FI_MSG | FI_TAGGED;

template <class Message> ssize_t send_message(fid_ep* handle, const Message* message, uint64_t flags)
{
    return answer([&] {
        require(within(flags, harmless_flags | FI_SEND | default_send_flags | FI_REMOTE_CQ_DATA),
                FI_EBADFLAGS, "a flag of a send is not supported");
        Endpoint& endpoint = Endpoint::of(handle);
        return endpoint.send(transfer_of(*message, flags | endpoint.sending().forced_flags));
    });
}

template <class Message> ssize_t receive_message(fid_ep* handle, const Message* message, uint64_t flags)
{
    constexpr uint64_t searching_flags =
        std::is_same_v<Message, fi_msg> ? 0 : FI_PEEK | FI_CLAIM | FI_DISCARD;
    return answer([&] {
        require(within(flags, harmless_flags | FI_RECV | default_receive_flags | FI_REMOTE_CQ_DATA |
                                  searching_flags),
                FI_EBADFLAGS, "a flag of a receive is not supported");
        Endpoint& endpoint = Endpoint::of(handle);
        const Transfer transfer = transfer_of(*message, flags | endpoint.receiving().forced_flags);
        if (flags & FI_PEEK)
            return endpoint.peek(transfer);
        if (flags & FI_CLAIM)
            return endpoint.receive_claimed(transfer);
        require(!(flags & FI_DISCARD), FI_EBADFLAGS, "FI_DISCARD needs FI_PEEK or FI_CLAIM");
        endpoint.receive(transfer);
    });
}

template <class Calls, class Send, class Receive>
constexpr Calls calls{
    .size = sizeof(Calls),
    .recv = Receive::plain,
    .recvv = Receive::in_pieces,
    .recvmsg = receive_message,
    .send = Send::plain,
    .sendv = Send::in_pieces,
    .sendmsg = send_message,
    .inject = Send::injected,
    .senddata = Send::with_data,
    .injectdata = Send::injected_with_data,
};

} // namespace

fi_ops_msg message_calls = calls<fi_ops_msg, Sends<FI_MSG>, Receives<FI_MSG>>;
fi_ops_tagged tagged_calls =
    calls<fi_ops_tagged, Sends<FI_TAGGED, uint64_t>, Receives<FI_TAGGED, uint64_t, uint64_t>>;

} // namespace nagi::fabric
