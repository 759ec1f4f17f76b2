#pragma once

#include "comm/llc/core/mover.h"

namespace nagi::llc {

// A large message: the sender offers its buffer, and the receiver gets the data and answers. It may ask
// the sender to put half of the data, or all.
class Rendezvous {
public:
    Rendezvous(Post& post, Mover& mover) : post_(post), mover_(mover) {}

    Request& offer(Peer& peer, Header header, Bytes data);
    // Ends the receive, now or later.
    void accept(Receive& receive, const Loan& offer);
    void assist(Peer& peer, uint64_t asker, const Assistance& assistance);

private:
    Post& post_;
    Mover& mover_;
};

// A request that ends with its answer.
struct Question : Request, Asker {
    explicit Question(Post& post) : post(post) {}

    void answered(int result, Bytes /*data*/) override
    {
        lent.reset();
        post.requests.finish(*this, result);
    }

    Post& post;
    std::shared_ptr<Pin> lent;
};

} // namespace nagi::llc
