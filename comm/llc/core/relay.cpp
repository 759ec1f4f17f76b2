#include "comm/llc/core/mover.h"

namespace nagi::llc {

void Mover::Relay::start(Mover& mover, Move& move)
{
    mover.post_.counters.relayed_bytes += move.size;
    Relay& relay = *new Relay(mover, move);
    do
        relay.run(relay.errands_[relay.running_]);
    while (relay.rest_.size > 0 && relay.running_ < relay.errands_.size());
}

void Mover::Relay::run(Errand& errand)
{
    errand.relay = this;
    const Piece& piece = errand.piece = rest_.split(max_data);
    const Spot spot{piece.remote, piece.key->secret, piece.key->slot, static_cast<uint32_t>(piece.size)};
    const bool puts = piece.direction == Direction::Put;
    const Header header{.kind = puts ? Kind::Write : Kind::Read, .word = Post::name_of(errand)};
    mover_.post_.ask(*piece.move->other, errand,
                     {header, bytes_of(spot), Bytes(piece.local, puts ? piece.size : 0)});
    ++running_;
}

void Mover::Relay::Errand::answered(int result, Bytes data)
{
    copy(piece.local, data);
    Relay& self = *relay;
    --self.running_;
    if (self.result_ == 0)
        self.result_ = result;
    if (self.result_ == 0 && self.rest_.size > 0)
        return self.run(*this);
    if (self.running_ == 0) {
        const std::unique_ptr<Relay> ended(&self);
        Move& move = *self.rest_.move;
        self.mover_.account(move, move.size, self.result_);
    }
}

} // namespace nagi::llc
