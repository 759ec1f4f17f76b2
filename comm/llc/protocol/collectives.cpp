#include "comm/llc/protocol/collectives.h"

namespace nagi::llc {
namespace {

constexpr size_t least_halved = 64 << 10;
// The lock is held meanwhile.
constexpr size_t most_combined_at_once = 8192;

} // namespace

struct Collectives::Collective final : Request {
    Schedule steps;
    std::byte* buffer = nullptr;
    Reducer reducer;
    uint64_t tag = 0;
    std::unique_ptr<std::byte[]> incoming;

    size_t step = 0;
    bool has_begun = false;
    Request* send = nullptr;
    Request* receive = nullptr;
    size_t combined = 0;
    int error = 0;

    std::span<std::byte> bytes(const Step::Part& part) const
    {
        return {buffer + part.first * reducer.element_size, part.count * reducer.element_size};
    }

    void note(int result, Peer* culprit)
    {
        if (error != 0 || result == 0)
            return;
        error = result;
        peer = culprit;
    }
};

Request& Collectives::barrier() { return start(barrier_schedule(post_.rank(), post_.size()), nullptr, {}); }

Request& Collectives::broadcast(int root, void* buffer, size_t size)
{
    if (root < 0 || root >= post_.size())
        fail(EINVAL, "the root is {}, and this context has {} peers", root, post_.size());
    return start(broadcast_schedule(post_.rank(), post_.size(), root, size), buffer, {});
}

Request& Collectives::allreduce(const void* from, void* to, size_t count, Reducer reducer)
{
    if (count > PTRDIFF_MAX / reducer.element_size)
        fail(EINVAL, "{} elements do not fit in memory", count);
    const size_t size = count * reducer.element_size;
    Schedule steps = allreduce_schedule(post_.rank(), post_.size(), count, size >= least_halved);
    if (from != to && size > 0)
        std::memmove(to, from, size);
    return start(std::move(steps), to, reducer);
}

Request& Collectives::start(Schedule steps, void* buffer, Reducer reducer)
{
    size_t most_incoming = 0;
    for (const Step& step : steps)
        most_incoming = std::max(most_incoming, step.combines ? step.in.count * reducer.element_size : 0);
    auto incoming = std::make_unique_for_overwrite<std::byte[]>(most_incoming);

    auto& collective = post_.requests.make<Collective>(nullptr);
    collective.steps = std::move(steps);
    collective.buffer = static_cast<std::byte*>(buffer);
    collective.reducer = reducer;
    collective.tag = started_++;
    collective.incoming = std::move(incoming);
    if (!advance(collective))
        running_.push_back(&collective);
    return collective;
}

void Collectives::advance()
{
    std::erase_if(running_, [&](Collective* collective) { return advance(*collective); });
}

// True once it has ended.
bool Collectives::advance(Collective& collective)
{
    for (; collective.step < collective.steps.size(); ++collective.step) {
        if (!std::exchange(collective.has_begun, true))
            begin_step(collective);
        end_messages(collective);
        if (collective.send || collective.receive)
            return false;
        const Step& step = collective.steps[collective.step];
        if (step.combines && collective.error == 0) {
            combine_some(collective);
            if (collective.combined < step.in.count)
                return false;
        }
        collective.has_begun = false;
    }
    collective.incoming.reset();
    post_.requests.finish(collective, collective.error);
    return true;
}

void Collectives::begin_step(Collective& collective)
{
    const Step& step = collective.steps[collective.step];
    collective.combined = 0;
    if (step.in.peer != Step::nobody) {
        const std::span<std::byte> part = collective.bytes(step.in);
        collective.receive =
            &messages_.receive({Space::Collective, &post_.peer(step.in.peer), collective.tag, ~0ULL},
                               step.combines ? collective.incoming.get() : part.data(), part.size());
    }
    if (step.out.peer != Step::nobody) {
        const Header header{Kind::Eager, Space::Collective, 0, static_cast<uint32_t>(collective.error),
                            collective.tag};
        collective.send = messages_.send(post_.peer(step.out.peer), header,
                                         collective.error ? Bytes{} : collective.bytes(step.out));
    }
}

void Collectives::end_messages(Collective& collective)
{
    if (Request* const receive = collective.receive; receive && receive->done) {
        const llc_status& status = receive->status;
        const bool fits = status.size == collective.bytes(collective.steps[collective.step].in).size();
        collective.note(status.result, receive->peer);
        collective.note(static_cast<int>(status.mark), nullptr);
        collective.note(fits ? 0 : -EMSGSIZE, receive->peer);
        post_.requests.free(*std::exchange(collective.receive, nullptr));
    }
    if (Request* const send = collective.send; send && send->done) {
        collective.note(send->status.result, send->peer);
        post_.requests.free(*std::exchange(collective.send, nullptr));
    }
}

void Collectives::combine_some(Collective& collective)
{
    const Step::Part& part = collective.steps[collective.step].in;
    const size_t count = std::min(part.count - collective.combined, most_combined_at_once);
    const size_t offset = collective.combined * collective.reducer.element_size;
    std::byte* const own = collective.bytes(part).data() + offset;
    const std::byte* const other = collective.incoming.get() + offset;
    const bool own_first = post_.rank() < part.peer;
    collective.reducer.combine(own, own_first ? own : other, own_first ? other : own, count);
    collective.combined += count;
    ++post_.events;
}

} // namespace nagi::llc
