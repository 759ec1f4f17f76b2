// Declaring, changing and freeing transfers. Their rounds are in rounds.cpp.
#include "comm/llc/protocol/transfers.h"

namespace nagi::llc {
namespace {

void check_idle(const Transfer& transfer)
{
    if (transfer.round)
        fail(EBUSY, "the transfer is under way");
}

} // namespace

Transfers::~Transfers()
{
    for (Transfer* const transfer : all_)
        delete transfer;
}

Partner& Transfers::partner_of(Peer& peer)
{
    if (!peer.partner)
        peer.partner = &partners_.emplace_back();
    return *peer.partner;
}

Transfer& Transfers::add(Peer& peer, bool sends, uint64_t tag, const void* buffer, size_t size)
{
    Transfer& transfer = **all_.insert(new Transfer(*this, sends, tag)).first;
    transfer.other = &peer;
    transfer.local = static_cast<std::byte*>(const_cast<void*>(buffer));
    transfer.length = size;
    return transfer;
}

// The oldest that the other side has made for this tag, or else a new one.
std::shared_ptr<Outlet> Transfers::find_outlet(Partner& partner, uint64_t tag, bool for_send)
{
    const auto oldest = partner.unpaired.lower_bound(tag);
    if (oldest != partner.unpaired.end() && oldest->first == tag && oldest->second->has_had_send != for_send)
        return partner.unpaired.extract(oldest).mapped();
    return partner.unpaired.emplace(tag, std::make_shared<Outlet>())->second;
}

Transfer& Transfers::declare_send(Peer& peer, uint64_t tag, const void* from, size_t size)
{
    Transfer& send = add(peer, true, tag, from, size);
    send.outlet = find_outlet(partner_of(peer), tag, true);
    send.outlet->send = &send;
    send.outlet->has_had_send = true;
    return send;
}

Transfer& Transfers::declare_receive(Peer& peer, uint64_t tag, void* to, size_t size)
{
    Partner& partner = partner_of(peer);
    if (partner.free_places.empty()) {
        partner.receives.push_back(nullptr);
        partner.free_places.push_back(partner.receives.size() - 1);
    }
    Transfer& receive = add(peer, false, tag, to, size);
    const uint32_t place = partner.free_places.back();
    partner.free_places.pop_back();
    partner.receives[place] = &receive;
    receive.name = uint64_t{++partner.declared} << 32 | place;
    tell(peer, Kind::Declare, tag, bytes_of(Loan{receive.name, lend(receive)}));
    return receive;
}

void Transfers::declared(Peer& peer, uint64_t tag, const Loan& receive)
{
    Partner& partner = partner_of(peer);
    const uint32_t place = place_of(receive.name);
    partner.outlets.resize(std::max<size_t>(partner.outlets.size(), place + size_t{1}));
    Outlet& outlet = *(partner.outlets[place] = find_outlet(partner, tag, false));
    outlet.receive = receive;
    if (outlet.is_orphaned())
        tell(peer, Kind::Orphan, receive.name);
}

Key Transfers::lend(Transfer& receive)
{
    return mover_.lend(*receive.other, receive.local, receive.length, true, receive.lent);
}

void Transfers::change(Transfer& transfer, void* buffer, size_t size, uint32_t mark)
{
    check_idle(transfer);
    const bool differs = buffer != transfer.local || size != transfer.length;
    resizes_ += transfer.sends && size != transfer.length;
    transfer.local = static_cast<std::byte*>(buffer);
    transfer.length = size;
    transfer.lent.reset();
    if (transfer.sends)
        transfer.mark = mark;
    else if (differs && !transfer.needs_pin()) // Its start renews a loan that needs a pin
        tell(*transfer.other, Kind::Rekey, transfer.name, bytes_of(lend(transfer)));
}

void Transfers::free(Transfer& transfer)
{
    if (transfer.patterns > 0)
        fail(EBUSY, "the transfer is part of a pattern");
    Peer& peer = *transfer.other;
    if (transfer.sends) {
        Outlet& outlet = *transfer.outlet;
        if (outlet.receive && !outlet.is_retired)
            tell(peer, Kind::Orphan, outlet.receive->name);
        outlet.send = nullptr;
    } else {
        const uint32_t place = place_of(transfer.name);
        peer.partner->free_places.push_back(place);
        peer.partner->receives[place] = nullptr;
        tell(peer, Kind::Retire, transfer.name);
    }
    all_.erase(&transfer);
    delete &transfer;
}

} // namespace nagi::llc
