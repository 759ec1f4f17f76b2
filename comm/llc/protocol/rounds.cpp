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

// For its partner.
bool is_waiting(const Transfer* transfer) { return transfer && transfer->round && !transfer->is_moving; }

std::shared_ptr<Outlet>& outlet_of(Peer& peer, uint64_t name)
{
    return peer.partner->outlets[place_of(name)];
}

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
    if (receive.needs_pin())
        renew_loan(receive);
    post_.send(peer, {{.kind = Kind::Ready, .word = receive.name}});
}

void Transfers::renew_loan(Transfer& receive)
{
    if (!has_current_pin(receive))
        tell(*receive.other, Kind::Rekey, receive.name, bytes_of(lend(receive)));
}

void Transfers::pin_send(Transfer& send)
{
    if (post_.network()->host_buffer().takes(send.size))
        return;
    if (!has_current_pin(send))
        send.lent = post_.network()->pins().cover(range_of(send.local, send.length), false);
    send.pin = send.lent;
    send.brings_pin = true;
}

bool Transfers::has_current_pin(const Transfer& transfer)
{
    post_.network()->pins().sweep();
    return transfer.lent && transfer.lent->is_current();
}

void Transfers::drop_stale_pins()
{
    for (Transfer* const transfer : all_)
        if (!transfer->round && transfer->lent && !transfer->lent->is_current())
            transfer->lent.reset();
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
    if (send.size <= 256 ||
        (send.size <= max_data && !(neighbour && neighbour->method() == CopyMethod::Xpmem))) {
        post_.counters.caller_bytes += send.size;
        return deliver(send, 0, {send.local, send.size});
    }
    if (send.needs_pin())
        pin_send(send);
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

void Transfers::ready(Peer& peer, uint64_t name)
{
    Outlet& outlet = *outlet_of(peer, name);
    outlet.is_ready = true;
    if (is_waiting(outlet.send))
        put(*outlet.send);
}

void Transfers::delivered(Peer& peer, const Header& header, Bytes bytes)
{
    Transfer& receive = *peer.partner->receives[place_of(header.word)];
    const auto [size, result] = take<Delivery>(bytes);
    copy(receive.local, bytes);
    receive.length_sent = size;
    receive.mark = header.mark;
    end_round(receive, result == 0 && size > receive.length ? -EMSGSIZE : static_cast<int>(result));
}

void Transfers::revoked(Peer& peer, uint64_t name)
{
    Outlet& outlet = *outlet_of(peer, name);
    if (std::exchange(outlet.is_ready, false) && !outlet.is_orphaned())
        tell(peer, Kind::Deliver, name, bytes_of(Delivery{0, -ECANCELED}));
}

void Transfers::rekeyed(Peer& peer, uint64_t name, const Key& key)
{
    outlet_of(peer, name)->receive->key = key;
}

void Transfers::retired(Peer& peer, uint64_t name)
{
    const std::shared_ptr<Outlet> outlet = std::move(outlet_of(peer, name));
    outlet->is_retired = true;
    if (is_waiting(outlet->send))
        end_round(*outlet->send, -ECONNRESET);
}

void Transfers::orphaned(Peer& peer, uint64_t name)
{
    // The receive may have been freed meanwhile, and its place taken.
    Transfer* const receive = peer.partner->receives[place_of(name)];
    if (!receive || receive->name != name)
        return;
    receive->is_orphan = true;
    if (receive->round)
        end_round(*receive, -ECONNRESET);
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
