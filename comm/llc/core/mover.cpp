#include "comm/llc/core/mover.h"

namespace nagi::llc {
namespace {

constexpr size_t least_spread = 128 << 10;
// So long may a peer have to wait to deregister, and a caller to see that its request has ended.
constexpr size_t longest_copy = 512 << 10;

} // namespace

Piece Mover::whole_of(Move& move)
{
    std::byte* const local = move.bounce ? move.bounce->bytes : move.local;
    return {{}, &move, move.key, local, move.key->start + move.offset, move.size, move.direction};
}

Key Mover::lend(Peer& peer, const void* buffer, size_t size, bool is_written, std::shared_ptr<Pin>& pin)
{
    Key key{.start = address_of(buffer), .size = size};
    if (peer.remote && !is_written && post_.network()->host_buffer().takes(size))
        key.reach = Reach::OwnersPut;
    pin = peer.remote && size > max_data && key.reach != Reach::OwnersPut
              ? post_.network()->pins().cover(range_of(buffer, size), is_written)
              : nullptr;
    if (pin)
        pin->describe(key);
    ++post_.counters.rendezvous;
    return key;
}

void Mover::start(Move& move, std::span<const Share> shares)
{
    Peer& peer = *move.other;
    if (peer.fate || move.size == 0) {
        move.pin.reset();
        return move.moved(peer.fate);
    }
    if (peer.neighbour && move.size <= max_data && copy_at_once(move))
        return;

    const size_t size = move.size;
    const bool is_direct = peer.remote ? move.key->reach == Reach::Adapters && show_to_adapters(move)
                                       : peer.neighbour->method() != CopyMethod::Messages;
    move.left = size;
    move.failure = 0;
    ++peer.moves;
    if (!is_direct)
        return Relay::start(*this, move);

    for (const Share& share : shares)
        if (share.offset < size)
            assign(move, {share.offset, std::min(share.size, size - share.offset), share.engine});
    if (!shares.empty())
        return;
    const unsigned engines = engines_to(peer);
    const size_t each = size < least_spread ? size : round_up(size / engines + 1, cache_line);
    for (size_t offset = 0; offset < size; offset += each)
        assign(move, {offset, std::min(each, size - offset), peer.next_engine++ % engines});
}

// To copy a little costs less than to pin it. What goes through the host's buffer has neither a pin nor a
// bounce.
bool Mover::show_to_adapters(Move& move)
{
    Network& network = *post_.network();
    const bool gets = move.direction == Direction::Get;
    if (!gets && network.host_buffer().takes(move.size))
        return true;
    if (move.brings_pin)
        return move.pin != nullptr;
    if (move.size > max_data)
        move.pin = network.pins().cover(range_of(move.local, move.size), gets);
    else if (move.bounce = network.buffers().take(); move.bounce && !gets)
        copy(move.bounce->bytes, {move.local, move.size});
    return move.pin || move.bounce;
}

// To hand on so little would cost more than to copy it.
bool Mover::copy_at_once(Move& move)
{
    Neighbour& neighbour = *move.other->neighbour;
    const Piece piece = whole_of(move);
    if (neighbour.method() == CopyMethod::Messages)
        return false;
    const bool in_one_window = piece.remote % Neighbour::window_size + piece.size <= Neighbour::window_size;
    post_.counters.caller_bytes += piece.size;
    move.moved(neighbour.copy(piece, in_one_window ? neighbour.view_of(piece.remote) : nullptr));
    return true;
}

void Mover::assign(Move& move, Share share)
{
    Piece rest = whole_of(move);
    rest.split(share.offset);
    rest.size = share.size;
    Remote* const remote = move.other->remote.get();
    if (!remote) {
        copies_[share.engine].push_back(pieces_.take() = rest);
        ++queued_;
        return;
    }
    post_.counters.engine_bytes[share.engine] += share.size;
    const Pin* const pin = move.bounce ? move.bounce->pin : move.pin.get();
    const size_t longest = pin ? post_.network()->longest_piece() : sizeof(HostBuffer::Slot);
    while (rest.size > 0)
        remote->move(pieces_.take() = rest.split(longest), pin, share.engine);
}

void Mover::copy_for(unsigned engine)
{
    if (!copies_[engine].empty())
        copy_next(copies_[engine], post_.counters.engine_bytes[engine]);
}

void Mover::copy_as_caller()
{
    uint64_t& count = post_.counters.caller_bytes;
    const uint64_t enough = count + longest_copy / 4;
    for (Pieces& queue : copies_)
        while (!queue.empty() && count < enough)
            copy_next(queue, count);
}

void Mover::copy_next(Pieces& queue, uint64_t& count)
{
    Piece& first = *queue.first();
    Neighbour& neighbour = *first.move->other->neighbour;
    std::byte* const view = neighbour.view_of(first.remote);
    const Piece piece =
        first.split(std::min(longest_copy, Neighbour::window_size - first.remote % Neighbour::window_size));
    if (first.size == 0) {
        queue.remove(first);
        pieces_.give(first);
        --queued_;
    }

    int result = piece.move->failure ? piece.move->failure : piece.move->other->error;
    if (result == 0) {
        const Unlocked unlocked(post_.lock);
        result = neighbour.copy(piece, view);
    }
    count += piece.size;
    account(*piece.move, piece.size, result);
}

void Mover::piece_moved(Piece& piece, int result)
{
    Move& move = *piece.move;
    const size_t size = piece.size;
    pieces_.give(piece);
    account(move, size, result);
}

void Mover::account(Move& move, size_t size, int result)
{
    ++post_.events;
    if (move.failure == 0)
        move.failure = result;
    move.left -= size;
    if (move.left > 0)
        return;
    --move.other->moves;
    move.pin.reset();
    if (Buffer* const bounce = std::exchange(move.bounce, nullptr)) {
        if (move.direction == Direction::Get && move.failure == 0)
            copy(move.local, {bounce->bytes, move.size});
        post_.network()->buffers().give(*bounce);
    }
    move.moved(move.failure);
}

} // namespace nagi::llc
