#include "comm/llc/protocol/messages.h"

namespace nagi::llc {

Messages::~Messages()
{
    for (MessageList* const list : {&unexpected_[0], &unexpected_[1], &claimed_})
        for (Message& message : *list)
            operator delete(&message);
}

Request* Messages::send_slowly(Peer& peer, Header header, Bytes data)
{
    if (data.size() > max_data && !peer.error)
        return &rendezvous_.offer(peer, header, data);
    const Packet packet{header, {}, data};
    if (!peer.error && post_.try_send(peer, packet))
        return nullptr;
    Request& request = post_.requests.make(&peer);
    post_.park(peer, packet, &request);
    return &request;
}

Request* Messages::send_confirmed(Peer& peer, const Header& header, Bytes data)
{
    if (data.size() > max_data || peer.error)
        return send_slowly(peer, header, data);
    auto& question = post_.requests.make<Question>(&peer, post_);
    post_.ask(peer, question,
              {{.kind = Kind::Confirm, .word = Post::name_of(question)}, bytes_of(header), data});
    return &question;
}

Message* Messages::find(const Filter& filter) const
{
    const auto first_in = [&](const auto& list) -> Message* {
        for (Message& message : list)
            if (filter.admits(message.header.word))
                return &message;
        return nullptr;
    };
    return filter.peer ? first_in(of(*filter.peer, filter.space).unexpected)
                       : first_in(unexpected_[static_cast<size_t>(filter.space)]);
}

// Wildcards hear of each death once, and for ever once no other rank is left.
Peer* Messages::loss_to_report(const Filter& filter)
{
    if (filter.peer)
        return filter.peer->error ? filter.peer : nullptr;
    if (unreported_deaths_.empty())
        return post_.is_job() && lost_ >= post_.size() - 1 ? last_lost_ : nullptr;
    Peer* const dead = unreported_deaths_.back();
    unreported_deaths_.pop_back();
    return dead;
}

void Messages::receive_slowly(Receive& receive, Space space)
{
    const Filter filter{space, receive.peer, receive.tag, receive.mask};
    if (Message* const message = find(filter)) {
        claim(*message);
        fill_from(receive, *message);
    } else if (Peer* const lost = loss_to_report(filter)) {
        end_unmatched(receive, lost, lost->error);
    } else {
        post_in(filter.peer ? of(*filter.peer, space).posted : wildcards_, receive);
    }
}

Message* Messages::probe(const Filter& filter)
{
    Message* const message = find(filter);
    if (const Peer* const lost = message ? nullptr : loss_to_report(filter))
        fail(-lost->error, "peer {} is lost: {}", lost->number, lost->cause);
    return message;
}

llc_status Messages::status_of(const Message& message)
{
    Bytes body = message.body();
    const size_t size = message.header.kind == Kind::Offer ? take<Loan>(body).key.size : body.size();
    return {0, message.peer->number, message.header.word, size, message.header.mark, nullptr};
}

void Messages::claim(Message& message)
{
    of(*message.peer, message.header.space).unexpected.remove(message);
    unexpected_[static_cast<size_t>(message.header.space)].remove(message);
    claimed_.push_back(message);
}

Receive& Messages::receive_claimed(Message& message, void* buffer, size_t room)
{
    Receive& receive = prepare(message.peer, buffer, room);
    fill_from(receive, message);
    return receive;
}

void Messages::fill_from(Receive& receive, Message& claimed)
{
    receive.peer = claimed.peer;
    fill(receive, claimed.header, claimed.body());
    claimed_.remove(claimed);
    operator delete(&claimed);
}

void Messages::fill_slowly(Receive& receive, Kind kind, Bytes body)
{
    if (kind == Kind::Offer) {
        const auto offer = take<Loan>(body);
        receive.status.size = offer.key.size;
        return rendezvous_.accept(receive, offer);
    }
    copy(receive.buffer, body.first(receive.room));
    post_.requests.finish(receive, -EMSGSIZE);
}

void Messages::arrived_slowly(Peer& peer, Header header, Bytes body)
{
    Receive* oldest = nullptr;
    const auto search = [&](const RequestList& list) {
        for (Request& request : list) {
            auto& receive = static_cast<Receive&>(request);
            if (oldest && oldest->order < receive.order)
                return;
            if (matches(receive, header.word))
                oldest = &receive;
        }
    };
    search(of(peer, header.space).posted);
    if (header.space == Space::User)
        search(wildcards_);
    if (oldest) {
        oldest->posted_in->remove(*oldest);
        oldest->peer = &peer;
        return fill(*oldest, header, body);
    }

    header.size = body.size();
    auto* const message = new (operator new(sizeof(Message) + body.size())) Message{{}, {}, &peer, header};
    copy(message + 1, body);
    of(peer, header.space).unexpected.push_back(*message);
    unexpected_[static_cast<size_t>(header.space)].push_back(*message);
}

void Messages::end_unmatched(Receive& receive, Peer* peer, int result)
{
    if (receive.posted_in)
        std::exchange(receive.posted_in, nullptr)->remove(receive);
    receive.peer = peer;
    receive.status = {
        .result = 0, .peer = 0, .tag = receive.tag, .size = 0, .mark = 0, .cookie = receive.status.cookie};
    post_.requests.finish(receive, result);
}

bool Messages::cancel(Request& request)
{
    if (!request.is_receive || !static_cast<Receive&>(request).posted_in)
        return false;
    end_unmatched(static_cast<Receive&>(request), request.peer, -ECANCELED);
    return true;
}

void Messages::lose(Peer& peer, bool has_died)
{
    const auto fail_all = [&](const RequestList& list) {
        for (Request& request : list)
            end_unmatched(static_cast<Receive&>(request), &peer, peer.error);
    };
    for (const Peer::Matching& matching : peer.matching)
        fail_all(matching.posted);
    last_lost_ = &peer;
    ++lost_;
    if (has_died && wildcards_.empty())
        unreported_deaths_.push_back(&peer);
    else if (has_died)
        fail_all(wildcards_);
}

} // namespace nagi::llc
