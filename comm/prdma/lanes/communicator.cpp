#include "comm/prdma/lanes/communicator.h"

#include <algorithm>

namespace prdma {
namespace {

// A program that gives each message a new tag must not fill the memory.
constexpr size_t most_envelopes = 16384;

// After this many offers have come to nothing, a new envelope must first show that it is used again.
constexpr uint32_t tolerated_setbacks = 256, probation = 4;

uint64_t scramble(uint64_t value)
{
    for (int round = 0; round < 3; round++)
        value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
    return value;
}

} // namespace

void Envelope::back_off()
{
    pause = last_pause = std::min<uint64_t>(uint64_t{last_pause} * 4 + 1, longest_pause);
    comm->setbacks++;
}

void Outcome::describe(MPI_Status* status) const
{
    if (status == MPI_STATUS_IGNORE)
        return;
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    PMPI_Status_set_elements_x(status, MPI_BYTE, size);
    PMPI_Status_set_cancelled(status, 0);
}

bool Held::is_fetched()
{
    if (message != MPI_MESSAGE_NULL) {
        bytes.resize(outcome.size);
        const ByteRun run(outcome.size);
        real<PMPI_Imrecv>(bytes.data(), run.count, run.type, &message, &fetching);
    }
    int has_ended = 0;
    real<PMPI_Test>(&fetching, &has_ended, MPI_STATUS_IGNORE);
    return has_ended;
}

void Held::fetch()
{
    if (!is_fetched())
        real<PMPI_Wait>(&fetching, MPI_STATUS_IGNORE);
}

Outcome Held::deliver(const Buffer& buffer)
{
    fetch();
    const size_t size = std::min(outcome.size, buffer.size());
    buffer.unpack(bytes.data(), size);
    return {outcome.source, outcome.tag, size, size < outcome.size ? MPI_ERR_TRUNCATE : MPI_SUCCESS};
}

Envelope& Communicator::envelope(int peer, int tag)
{
    const uint64_t key = uint64_t{static_cast<uint32_t>(peer)} << 32 | static_cast<uint32_t>(tag);
    if (const auto known = envelopes_.find(key); known != envelopes_.end())
        return known->second;
    Route& route = routes_[peer];
    const bool has_room = envelopes_.size() < most_envelopes;
    Envelope& fresh = has_room ? envelopes_[key] : route.uncounted;
    fresh.comm = this;
    fresh.route = &route;
    fresh.peer = peer;
    fresh.tag = has_room ? tag : MPI_ANY_TAG;
    fresh.pause = setbacks > tolerated_setbacks ? std::min(probation, longest_pause) : 0;
    return fresh;
}

uint64_t Communicator::next_child_id() { return scramble(scramble(id) + ++children_); }

void Communicator::hold(Held message, size_t place)
{
    Envelope& its = envelope(message.outcome.source, message.outcome.tag);
    its.held++;
    its.posted++;
    held.insert(held.begin() + place, std::move(message));
}

const Held* Communicator::first_held(Match match) const
{
    const auto found = std::ranges::find_if(
        held, [&](const Held& one) { return match.covers(one.outcome.source, one.outcome.tag); });
    return found == held.end() ? nullptr : &*found;
}

Held Communicator::take(const Held* message)
{
    const auto place = std::ranges::find_if(held, [&](const Held& one) { return &one == message; });
    Held taken = std::move(*place);
    held.erase(place);
    envelope(taken.outcome.source, taken.outcome.tag).held--;
    return taken;
}

int Communicator::raise(int error) const
{
    if (error != MPI_SUCCESS)
        PMPI_Comm_call_errhandler(handle == MPI_COMM_NULL ? MPI_COMM_WORLD : handle, error);
    return error;
}

Communicator* find_communicator(MPI_Comm handle)
{
    const auto found = communicators.find(handle);
    return found == communicators.end() ? nullptr : found->second.get();
}

} // namespace prdma
