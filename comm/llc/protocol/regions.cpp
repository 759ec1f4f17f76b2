#include "comm/llc/protocol/regions.h"

namespace nagi::llc {

Region& Regions::add(Range range, unsigned flags, Key& key)
{
    if (flags & ~unsigned{LLC_READ_ONLY | LLC_STAYS_MAPPED})
        fail(EINVAL, "there are no flags {:#x}", flags);
    if (range.end < range.start)
        fail(EINVAL, "a region must end within the address space");
    if (range.size() == 0)
        flags |= LLC_STAYS_MAPPED;
    const Mappings mappings = Mappings::over(range);
    if (!mappings.writable && !(flags & LLC_READ_ONLY))
        fail(EACCES, "this memory cannot be written, so it needs LLC_READ_ONLY");
    if (free_slots_.empty()) {
        if (by_slot_.size() == Lobby::max_regions)
            fail(ENOSPC, "a context can have {} regions at once", Lobby::max_regions);
        by_slot_.emplace_back();
        free_slots_.push_back(by_slot_.size() - 1);
    }

    auto region = std::make_unique<Region>();
    const uint16_t slot = region->slot = free_slots_.back();
    std::atomic<uint64_t>& secret = post_.inbox().lobby().secrets[slot];
    key = {range.start, range.size(), random_word(), slot, (flags & LLC_READ_ONLY) != 0};
    secret = key.secret;
    if (!(flags & LLC_STAYS_MAPPED)) {
        Watch::catch_up();
        region->watch.emplace(range, mappings, secret);
    }
    if (Network* const network = post_.network(); network && range.size() > 0)
        region->pin = network->pins().for_region(key, mappings, flags);
    if (region->pin)
        region->pin->describe(key);
    key.seal = key.seal_for(post_.own_address().id);
    free_slots_.pop_back();
    return *(by_slot_[slot] = std::move(region));
}

void Regions::remove(Region& region)
{
    const uint16_t slot = region.slot;
    free_slots_.push_back(slot);
    Inbox& inbox = post_.inbox();
    inbox.shut();
    inbox.lobby().secrets[slot] = 0;
    inbox.open();
    by_slot_[slot].reset();
}

void Regions::serve(Peer& peer, const Header& header, Bytes bytes)
{
    const auto spot = take<Spot>(bytes);
    std::array<std::byte, max_data> reply;
    const auto access = [&] {
        if (header.kind == Kind::Write)
            copy(pointer_to(spot.address), bytes);
        else if (header.kind == Kind::Read)
            copy(reply.data(), {pointer_to(spot.address), spot.size});
        else
            copy(reply.data(),
                 bytes_of(apply(take<AtomicOperation>(bytes), *pointer_to<uint64_t>(spot.address))));
    };

    install_fault_guard();
    Lobby& lobby = post_.inbox().lobby();
    const int result = Pass(lobby, lobby.seats[0]).access(spot.slot, spot.secret, access);
    const bool has_data = result == 0 && header.kind != Kind::Write;
    post_.answer(peer, header.word, result, {reply.data(), has_data ? spot.size : 0});
}

uint64_t apply(const AtomicOperation& operation, uint64_t& word)
{
    const std::atomic_ref<uint64_t> target(word);
    uint64_t before = operation.expected;
    switch (operation.op) {
    case LLC_ADD:
        return target.fetch_add(operation.operand);
    case LLC_AND:
        return target.fetch_and(operation.operand);
    case LLC_OR:
        return target.fetch_or(operation.operand);
    case LLC_XOR:
        return target.fetch_xor(operation.operand);
    case LLC_SWAP:
        return target.exchange(operation.operand);
    default:
        target.compare_exchange_strong(before, operation.operand);
        return before;
    }
}

} // namespace nagi::llc
