#include "comm/llc/api/boundary.h"

using namespace nagi::llc;

namespace {

Filter filter_for(Context& context, int peer, uint64_t tag, uint64_t ignore)
{
    return {Space::User, peer == LLC_ANY_PEER ? nullptr : &context.post.peer(peer), tag, ~ignore};
}

Header eager(uint64_t tag, uint32_t mark) { return {.kind = Kind::Eager, .mark = mark, .word = tag}; }

int send(Context* llc, int peer, const Header& header, const void* from, size_t size, llc_request** request)
{
    return call(llc, [&] {
        return hand_over(*llc, llc->messages.send(llc->post.peer(peer), header, buffer_of(from, size)),
                         request);
    });
}

} // namespace

IN_ONE_PIECE int llc_send(llc_context* llc, int peer, uint64_t tag, const void* from, size_t size,
                          llc_request** request)
{
    return send(llc, peer, eager(tag, 0), from, size, request);
}

IN_ONE_PIECE int llc_send_marked(llc_context* llc, int peer, uint64_t tag, uint32_t mark, const void* from,
                                 size_t size, llc_request** request)
{
    return send(llc, peer, eager(tag, mark), from, size, request);
}

int llc_send_confirmed(llc_context* llc, int peer, uint64_t tag, uint32_t mark, const void* from, size_t size,
                       llc_request** request)
{
    return call(llc, [&] {
        const Bytes data = buffer_of(from, size);
        return hand_over(*llc, llc->messages.send_confirmed(llc->post.peer(peer), eager(tag, mark), data),
                         request);
    });
}

IN_ONE_PIECE int llc_receive(llc_context* llc, int peer, uint64_t tag, uint64_t ignore, void* to, size_t size,
                             llc_request** request)
{
    return call(llc, [&] {
        buffer_of(to, size);
        return hand_over(*llc, &llc->messages.receive(filter_for(*llc, peer, tag, ignore), to, size),
                         request);
    });
}

int llc_probe(llc_context* llc, int peer, uint64_t tag, uint64_t ignore, llc_status* status,
              llc_message** claim)
{
    return call(llc, [&] {
        const Filter filter = filter_for(*llc, peer, tag, ignore);
        llc->work();
        Message* const message = llc->messages.probe(filter);
        if (!message)
            return 0;
        if (status)
            *status = Messages::status_of(*message);
        if (claim)
            llc->messages.claim(*(*claim = message));
        return 1;
    });
}

int llc_receive_claimed(llc_context* llc, llc_message* message, void* to, size_t size, llc_request** request)
{
    return call(llc, [&] {
        buffer_of(to, size);
        return hand_over(*llc, &llc->messages.receive_claimed(required(message, "message"), to, size),
                         request);
    });
}

int llc_barrier(llc_context* llc, llc_request** request)
{
    return call(llc, [&] { return hand_over(*llc, &llc->collectives.barrier(), request); });
}

int llc_broadcast(llc_context* llc, int root, void* buffer, size_t size, llc_request** request)
{
    return call(llc, [&] {
        buffer_of(buffer, size);
        return hand_over(*llc, &llc->collectives.broadcast(root, buffer, size), request);
    });
}

int llc_allreduce(llc_context* llc, const void* from, void* to, size_t count, llc_type type,
                  llc_reduction reduction, llc_request** request)
{
    return call(llc, [&] {
        if (count > 0 && !(from && to))
            fail(EINVAL, "a buffer of {} elements is null", count);
        return hand_over(*llc, &llc->collectives.allreduce(from, to, count, Reducer::of(type, reduction)),
                         request);
    });
}
