// A transfer, from its start to its end.
#include "comm/llc/protocol/transfers.h"

void llc_transfer::moved(int outcome) { owner.deliver(*this, outcome, {}); }

namespace nagi::llc {
namespace {

void begin_round(Transfer& transfer, Round& round)
{
    transfer.round = &round;
    transfer.result.store(LLC_PENDING, std::memory_order_relaxed);
    ++round.running;
}

bool is_waiting(const Transfer* send) { return send && send->round && !send->is_moving; }

} // namespace

void Transfers::tell(Peer& peer, Kind kind, uint64_t name, Bytes fields)
{
    post_.send(peer, {{.kind = kind, .word = name}, fields});
}

void Transfers::end_round(Transfer& transfer, int result)
{
    Round& round = *std::exchange(transfer.round, nullptr);
    if (result != 0 && round.result == 0) [[unlikely]] {
        round.result = result;
        round.culprit = transfer.other;
    }
    --round.running;
    // Pairs with llc_transfer_status(), which takes no lock.
    transfer.result.store(result, std::memory_order_release);
}

void Transfers::start_receive(Transfer& receive, Round& round)
{
    Peer& peer = *receive.other;
    begin_round(receive, round);
    receive.length_sent = 0;
    if (peer.error || receive.is_orphan) [[unlikely]]
        return end_round(receive, receive.is_orphan ? -ECONNRESET : peer.error);
    if (receive.lent) {
        post_.network()->pins().sweep();
        if (!receive.lent->is_current())
            tell(peer, Kind::Rekey, receive.name, bytes_of(lend(receive)));
    }
    post_.send(peer, {{.kind = Kind::Ready, .word = receive.name}});
}

void Transfers::start_send(Transfer& send, Round& round, std::span<const Share> shares)
{
    begin_round(send, round);
    send.shares = shares;
    send.length_sent = send.length;
    if (send.other->error || send.outlet->is_retired) [[unlikely]]
        end_round(send, send.outlet->is_retired ? -ECONNRESET : send.other->error);
    else if (send.outlet->is_ready)
        put(send);
}

void Transfers::put(Transfer& send)
{
    Outlet& outlet = *send.outlet;
    outlet.is_ready = false;
    send.key = &outlet.receive->key;
    send.size = std::min<size_t>(send.length, send.key->size);
    // A second copy costs less than a system call or a trip through the network. For a few cache lines it
    // costs less than to enter the peer's memory at all.
    Neighbour* const neighbour = send.other->neighbour.get();
    const size_t most_carried = neighbour && neighbour->method() == CopyMethod::Xpmem ? 256 : max_data;
    if (send.size <= most_carried) {
        post_.counters.caller_bytes += send.size;
        return deliver(send, 0, {send.local, send.size});
    }
    send.is_moving = true;
    mover_.start(send, send.shares);
}

void Transfers::deliver(Transfer& send, int result, Bytes data)
{
    const Header header{.kind = Kind::Deliver, .mark = send.mark, .word = send.outlet->receive->name};
    post_.send(*send.other, {header, bytes_of(Delivery{send.length, result}), data});
    send.is_moving = false;
    end_round(send, result);
}

void Transfers::cancel(Transfer& transfer)
{
    if (transfer.round && !transfer.sends)
        tell(*transfer.other, Kind::Revoke, transfer.name);
    else if (is_waiting(&transfer))
        end_round(transfer, -ECANCELED);
}

void Transfers::arrived(Peer& peer, const Header& header, Bytes bytes)
{
    if (header.kind == Kind::Deliver || header.kind == Kind::Orphan)
        return arrived_at_receive(peer, header, bytes);
    if (header.kind == Kind::Declare)
        return receive_declared(peer, header.word, take<Loan>(bytes));

    std::shared_ptr<Outlet>& place = peer.partner->outlets[static_cast<uint32_t>(header.word)];
    Outlet& outlet = *place;
    if (header.kind == Kind::Ready) [[likely]] {
        outlet.is_ready = true;
        if (is_waiting(outlet.send))
            put(*outlet.send);
    } else if (header.kind == Kind::Rekey) {
        outlet.receive->key = take<Key>(bytes);
    } else if (header.kind == Kind::Revoke) {
        if (std::exchange(outlet.is_ready, false))
            tell(peer, Kind::Deliver, header.word, bytes_of(Delivery{0, -ECANCELED}));
    } else {
        outlet.is_retired = true;
        if (is_waiting(outlet.send))
            end_round(*outlet.send, -ECONNRESET);
        place.reset();
    }
}

void Transfers::arrived_at_receive(Peer& peer, const Header& header, Bytes bytes)
{
    Transfer* const receive = peer.partner->receives[static_cast<uint32_t>(header.word)];
    // The two sides may free theirs at once.
    if (!receive || receive->name != header.word) [[unlikely]]
        return;
    receive->is_orphan |= header.kind == Kind::Orphan;
    if (!receive->round) [[unlikely]]
        return;
    if (receive->is_orphan) [[unlikely]]
        return end_round(*receive, -ECONNRESET);

    const auto [size, result] = take<Delivery>(bytes);
    copy(receive->local, bytes);
    receive->length_sent = size;
    receive->mark = header.mark;
    end_round(*receive, result == 0 && size > receive->length ? -EMSGSIZE : static_cast<int>(result));
}

void Transfers::lose(Peer& peer)
{
    if (!peer.partner)
        return;
    for (Transfer* const transfer : all_)
        if (transfer->other == &peer && is_waiting(transfer))
            end_round(*transfer, peer.error);
}

} // namespace nagi::llc
