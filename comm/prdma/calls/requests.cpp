// Making, starting, cancelling and freeing requests.
#include "comm/prdma/calls/requests.h"

#include <algorithm>
#include <utility>

#include "comm/prdma/calls/hook.h"
#include "comm/prdma/lanes/inlet.h"
#include "comm/prdma/lanes/outlet.h"

namespace prdma {
namespace {

using Kind = Request::Kind;
using State = Request::State;

auto& requests = lasting<std::unordered_map<MPI_Request, std::unique_ptr<Request>>>();

Request& keep(MPI_Request handle, std::unique_ptr<Request> request)
{
    request->handle = handle;
    known_requests[bits_of(handle)] = {handle, request.get()};
    return *(requests[handle] = std::move(request));
}

void note_wildcard(Request& request)
{
    request.comm->wildcards.push_back(request.match);
    request.watch(State::Wild);
}

// How many persistent requests have its envelope and its direction.
uint32_t& siblings_of(const Request& request)
{
    return request.kind == Kind::Receive ? request.envelope->persistent_receives
                                         : request.envelope->persistent_sends;
}

template <auto Call, Kind kind, class Start, class Number>
int prepare(Start* start, Number count, MPI_Datatype type, int peer, int tag, MPI_Comm handle,
            MPI_Request* made)
{
    const int error = real<Call>(start, count, type, peer, tag, handle, made);
    if (error != MPI_SUCCESS)
        return error;
    // Open MPI frees a persistent request that fails, so the handle may have been another's.
    forget_request(*made);
    Communicator* const comm = find_communicator(handle);
    if (!comm || peer == MPI_PROC_NULL)
        return error;
    const Buffer buffer{const_cast<void*>(start), count, type};
    Request& request = keep(*made, std::make_unique<Request>(*comm, Match{peer, tag}, kind, buffer));
    if (!request.match.is_wild()) {
        request.envelope = &envelope_of(handle, peer, tag);
        siblings_of(request)++;
        comm->has_had_persistent_receive |= kind == Kind::Receive;
        posted_receives[bits_of(*made)] = {*made, request.envelope};
    }
    return error;
}

template <auto Call, class... All> int prepare_send(All... all) { return prepare<Call, Kind::Send>(all...); }
template <auto Call, class... All> int prepare_special_send(All... all)
{
    return prepare<Call, Kind::SpecialSend>(all...);
}
template <auto Call, class... All> int prepare_receive(All... all)
{
    return prepare<Call, Kind::Receive>(all...);
}

// One call of MPI_Startall.
class Round {
public:
    ~Round() { Slot::launch(); }

    int start(MPI_Request& handle)
    {
        Request* const request = request_of(handle);
        if (!request)
            return real<PMPI_Start>(&handle);
        if (request->state != State::LeftToMpi) [[unlikely]]
            return request->comm->raise(MPI_ERR_REQUEST);
        return request->kind == Kind::Receive ? start_receive(*request) : start_send(*request, handle);
    }

private:
    static int start_receive(Request& request)
    {
        using Verdict = ReceiveLane::Verdict;
        if (ReceiveLane* const lane = request.envelope ? request.envelope->in : nullptr) {
            const Verdict verdict = lane->start(request);
            if (verdict == Verdict::Taken) {
                statistics.receives.carried++;
                return MPI_SUCCESS;
            }
            if (verdict == Verdict::MustClose)
                lane->disturb();
        }
        return receive_without_lane(request);
    }

    int start_send(Request& request, MPI_Request& handle)
    {
        SendLane* const lane = request.envelope->out;
        if (request.kind == Kind::Send && ((lane && lane->start(request)) || start_in_new_lane(request))) {
            statistics.sends.carried++;
            return MPI_SUCCESS;
        }
        return send_without_lane(request, handle);
    }

    [[gnu::noinline]] bool start_in_new_lane(Request& request)
    {
        if (!std::exchange(has_collected_offers_, true))
            Outlet::collect_offers();
        Envelope& envelope = *request.envelope;
        return envelope.offer && Outlet::accept(envelope) && envelope.out->start(request);
    }

    [[gnu::noinline]] static int receive_without_lane(Request& request);
    [[gnu::noinline]] static int send_without_lane(Request& request, MPI_Request& handle);

    bool has_collected_offers_ = false;
};

int Round::receive_without_lane(Request& request)
{
    statistics.receives.left_to_mpi++;
    Communicator& comm = *request.comm;
    Envelope* const envelope = request.envelope;
    if (const Held* const held = !envelope || envelope->held != 0 ? make_way(comm, request.match) : nullptr) {
        request.held = std::make_unique<Held>(comm.take(held));
        request.watch(State::Fetching);
        if (request.held->is_fetched())
            request.end_fetching();
        return MPI_SUCCESS;
    }
    if (const int error = real<PMPI_Start>(&request.handle); error != MPI_SUCCESS) {
        retire(comm);
        return error;
    }
    note_receive(request.handle, envelope ? *envelope : nowhere);
    if (!envelope)
        note_wildcard(request);
    else if (!envelope->in)
        Inlet::consider_offer(*envelope);
    return MPI_SUCCESS;
}

int Round::send_without_lane(Request& request, MPI_Request& handle)
{
    statistics.sends.left_to_mpi++;
    Envelope& envelope = *request.envelope;
    if (request.kind == Kind::SpecialSend && envelope.out &&
        envelope.out->send_if_owed(request.payload.buffer())) {
        request.watch(State::Ended);
        return MPI_SUCCESS;
    }
    const int error = real<PMPI_Start>(&handle);
    if (error == MPI_SUCCESS)
        envelope.count_send_through_mpi();
    // Open MPI gives a send a new handle while the old one's data is still on its way.
    if (const MPI_Request old = request.handle; handle != old) {
        keep(handle, std::move(requests[old]));
        forget_request(old);
    }
    return error;
}

[[gnu::flatten]] int start_all(int count, MPI_Request* handles)
{
    if (requests.empty() || count <= 0 || !handles)
        return real<PMPI_Startall>(count, handles);
    Round round;
    for (int index = 0; index < count; index++)
        if (const int error = round.start(handles[index]); error != MPI_SUCCESS)
            return error;
    return MPI_SUCCESS;
}

[[gnu::flatten]] int start(MPI_Request* handle)
{
    return handle && !requests.empty() ? Round().start(*handle) : real<PMPI_Start>(handle);
}

// One that was in a lane is then either ended or with MPI.
void take_out_of_lane(Request& request)
{
    if (request.state != State::InLane || request.slot->is_idle())
        return;
    if (request.kind == Kind::Receive)
        request.envelope->in->disturb();
    else
        request.slot->let_go();
}

int free_request(MPI_Request* handle)
{
    Request* const request = handle ? request_of(*handle) : nullptr;
    if (!request)
        return real<PMPI_Request_free>(handle);
    take_out_of_lane(*request);
    if (request->state == State::Fetching)
        request->end_fetching();
    if (request->envelope && --siblings_of(*request) == 0 && request->kind == Kind::Receive &&
        request->envelope->in)
        request->envelope->in->disturb();
    if (request->state == State::Ended)
        request->unwatch();
    else if (request->state == State::Wild)
        end_wildcard(*request, nullptr);
    forget_request(*handle);
    return real<PMPI_Request_free>(handle);
}

enum class Fate { Open, Completed, Cancelled };

Fate fate_of(MPI_Request handle)
{
    int has_ended = 0, is_cancelled = 0;
    MPI_Status status;
    real<PMPI_Request_get_status>(handle, &has_ended, &status);
    if (!has_ended)
        return Fate::Open;
    PMPI_Test_cancelled(&status, &is_cancelled);
    return is_cancelled ? Fate::Cancelled : Fate::Completed;
}

// For a request that may be a counted receive. Its envelope is null if that is not known.
int cancel_counted(MPI_Request* handle, Envelope* envelope)
{
    // Another thread may be waiting for it, and free it at any moment.
    const auto fate = [handle] { return is_threaded ? Fate::Open : fate_of(*handle); };
    if (envelope == &nowhere || fate() != Fate::Open)
        return real<PMPI_Cancel>(handle);
    if (!envelope)
        for (const auto& [its_handle, comm] : communicators)
            Inlet::close_all(*comm);
    else if (envelope->in)
        envelope->in->disturb();

    const int error = real<PMPI_Cancel>(handle);
    const Fate result = fate();
    if (result == Fate::Completed)
        return error;
    if (!envelope)
        retire_all();
    else if (result == Fate::Open)
        retire(*envelope->comm);
    else
        envelope->posted--;
    return error;
}

int cancel(MPI_Request* handle)
{
    if (!handle || *handle == MPI_REQUEST_NULL)
        return real<PMPI_Cancel>(handle);
    Request* const request = request_of(*handle);
    if (request) {
        take_out_of_lane(*request);
        if (request->is_ours())
            return MPI_SUCCESS;
        if (request->state == State::Wild || request->kind != Kind::Receive)
            return real<PMPI_Cancel>(handle);
    }
    if (const PostedReceive& posted = posted_receives[bits_of(*handle)]; posted.handle == *handle)
        return cancel_counted(handle, posted.envelope);
    return cancel_counted(handle, request ? request->envelope : nullptr);
}

// Apart from a receive, only such a request can be cancelled, and its handle may have been a receive's.
template <class Query, class Free, class Cancel>
int start_generalized(Query query, Free free, Cancel cancel, void* state, MPI_Request* made)
{
    const int error = real<PMPI_Grequest_start>(query, free, cancel, state, made);
    if (error == MPI_SUCCESS)
        note_receive(*made, nowhere);
    return error;
}

} // namespace

[[gnu::noinline]] Request* find_request(KnownRequest& place, MPI_Request handle)
{
    const auto found = requests.find(handle);
    place = {handle, found == requests.end() ? nullptr : found->second.get()};
    return place.request;
}

void forget_request(MPI_Request handle)
{
    requests.erase(handle);
    known_requests[bits_of(handle)] = {handle, nullptr};
}

MPI_Request make_ended_request(Communicator& comm, const Outcome& outcome)
{
    MPI_Request handle;
    real<PMPI_Recv_init>(nullptr, 0, MPI_BYTE, 0, 0, private_comm, &handle);
    Request& request = keep(handle, std::make_unique<Request>(comm, Match{outcome.source, outcome.tag}));
    request.outcome = outcome;
    request.watch(State::Ended);
    return handle;
}

void watch_wildcard(Communicator& comm, Match match, MPI_Request handle)
{
    // Watching costs as much as the receive, so it must end where it has served no purpose.
    constexpr uint32_t most_in_vain = 10000;
    if (!comm.has_had_persistent_receive && ++comm.wildcards_watched > most_in_vain)
        retire(comm);
    else
        note_wildcard(keep(handle, std::make_unique<Request>(comm, match)));
}

void end_wildcard(Request& request, const MPI_Status* status)
{
    Communicator& comm = *request.comm;
    *std::ranges::find(comm.wildcards, request.match) = comm.wildcards.back();
    comm.wildcards.pop_back();
    int is_cancelled = 0;
    if (!status)
        retire(comm);
    else if (PMPI_Test_cancelled(status, &is_cancelled); !is_cancelled)
        envelope_of(comm.handle, status->MPI_SOURCE, status->MPI_TAG).posted++;
    request.unwatch();
    if (!request.persistent)
        forget_request(request.handle);
}

void hook_requests()
{
    HOOK_BOTH(Send_init, prepare_send);
    HOOK_BOTH(Rsend_init, prepare_send);
    HOOK_BOTH(Ssend_init, prepare_special_send);
    HOOK_BOTH(Bsend_init, prepare_special_send);
    HOOK_BOTH(Recv_init, prepare_receive);
    HOOK(Start, start);
    HOOK(Startall, start_all);
    HOOK(Request_free, free_request);
    HOOK(Cancel, cancel);
    HOOK(Grequest_start, start_generalized);
}

} // namespace prdma
