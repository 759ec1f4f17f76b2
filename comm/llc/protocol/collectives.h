#pragma once

#include "comm/llc/plan/reducer.h"
#include "comm/llc/plan/schedule.h"
#include "comm/llc/protocol/messages.h"

namespace nagi::llc {

// Runs schedules. A rank that meets an error goes on, and sends the error in place of data. So all end, and
// none with a wrong result.
class Collectives {
public:
    Collectives(Post& post, Messages& messages) : post_(post), messages_(messages) {}

    Request& barrier();
    Request& broadcast(int root, void* buffer, size_t size);
    Request& allreduce(const void* from, void* to, size_t count, Reducer reducer);

    bool are_running() const { return !running_.empty(); }
    void advance();

private:
    struct Collective;

    Request& start(Schedule steps, void* buffer, Reducer reducer);
    bool advance(Collective& collective);
    void begin_step(Collective& collective);
    void end_messages(Collective& collective);
    void combine_some(Collective& collective);

    Post& post_;
    Messages& messages_;
    uint64_t started_ = 0;
    std::vector<Collective*> running_;
};

} // namespace nagi::llc
