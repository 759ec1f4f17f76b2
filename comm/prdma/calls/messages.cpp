// Sends, receives and probes that are not persistent. MPI does them, once the lanes are out of their way.
#include <optional>

#include "comm/prdma/calls/hook.h"
#include "comm/prdma/calls/requests.h"
#include "comm/prdma/calls/routing.h"

namespace prdma {
namespace {

// A held message that a matched probe has found.
struct Claim {
    std::shared_ptr<Communicator> comm;
    Held held;
};

auto& claims = lasting<std::unordered_map<MPI_Message, Claim>>();

// Open MPI's MPI_Sendrecv_replace calls PMPI_Sendrecv.
bool is_replacing = false;

template <auto Call, class Number, class... Handle>
[[gnu::noinline]] int send_with_care(const void* from, Number count, MPI_Datatype type, int to, int tag,
                                     MPI_Comm comm, Handle... made)
{
    return route_send({const_cast<void*>(from), count, type}, to, tag, comm,
                      [=](int peer) { return real<Call>(from, count, type, peer, tag, comm, made...); });
}

template <auto Call, class Number>
[[gnu::noinline]] int receive_with_care(void* into, Number count, MPI_Datatype type, int source, int tag,
                                        MPI_Comm comm, MPI_Status* status)
{
    return route_receive({into, count, type}, {source, tag}, comm, status, [=](int peer, MPI_Status* its) {
        return real<Call>(into, count, type, peer, tag, comm, its);
    });
}

int post_matched(const Buffer& buffer, MPI_Message* message, MPI_Request* made)
{
#if MPI_VERSION >= 4
    return real<PMPI_Imrecv_c>(buffer.start, buffer.count, buffer.type, message, made);
#else
    return real<PMPI_Imrecv>(buffer.start, buffer.count, buffer.type, message, made);
#endif
}

template <auto Call, class Number>
[[gnu::noinline]] int post_receive_with_care(void* into, Number count, MPI_Datatype type, int source, int tag,
                                             MPI_Comm comm, MPI_Request* made)
{
    const Way way(comm, {source, tag});
    if (way.held && Buffer{into, count, type}.is_valid()) [[unlikely]] {
        Held held = way.comm->take(way.held);
        if (held.message == MPI_MESSAGE_NULL) {
            *made = make_ended_request(*way.comm, held.deliver({into, count, type}));
            return MPI_SUCCESS;
        }
        return post_matched({into, count, type}, &held.message, made);
    }
    const int error = real<Call>(into, count, type, source, tag, comm, made);
    if (error != MPI_SUCCESS)
        return error;
    note_receive(*made, *way.envelope);
    if (way.counts_wildcard)
        watch_wildcard(*way.comm, {source, tag}, *made);
    return error;
}

// These three are the short ways, for an envelope that is known and has no lane.
template <auto Call, class Number, class... Handle>
int send(const void* from, Number count, MPI_Datatype type, int to, int tag, MPI_Comm comm, Handle... made)
{
    Envelope* const envelope = known_envelope(comm, to, tag);
    if (!envelope || envelope->out) [[unlikely]]
        return send_with_care<Call>(from, count, type, to, tag, comm, made...);
    const int error = real<Call>(from, count, type, to, tag, comm, made...);
    if (error == MPI_SUCCESS)
        envelope->count_send_through_mpi();
    return error;
}

template <auto Call, class Number>
int receive(void* into, Number count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
            MPI_Status* status)
{
    Envelope* const envelope = known_envelope(comm, source, tag);
    if (!envelope || !envelope->is_quiet()) [[unlikely]]
        return receive_with_care<Call>(into, count, type, source, tag, comm, status);
    const int error = real<Call>(into, count, type, source, tag, comm, status);
    envelope->posted += took_place(error);
    return error;
}

template <auto Call, class Number>
int post_receive(void* into, Number count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                 MPI_Request* made)
{
    Envelope* const envelope = known_envelope(comm, source, tag);
    if (!envelope || !envelope->is_quiet()) [[unlikely]]
        return post_receive_with_care<Call>(into, count, type, source, tag, comm, made);
    const int error = real<Call>(into, count, type, source, tag, comm, made);
    if (error == MPI_SUCCESS)
        note_receive(*made, *envelope);
    return error;
}

template <auto Call, class Number>
int exchange(const void* from, Number from_count, MPI_Datatype from_type, int to, int to_tag, void* into,
             Number count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status* status)
{
    const auto through_mpi = [&](int receiver, int sender, MPI_Status* its) {
        return real<Call>(from, from_count, from_type, receiver, to_tag, into, count, type, sender, tag, comm,
                          its);
    };
    if (is_replacing)
        return through_mpi(to, source, status);
    return route_send({const_cast<void*>(from), from_count, from_type}, to, to_tag, comm, [&](int receiver) {
        return route_receive({into, count, type}, {source, tag}, comm, status,
                             [&](int sender, MPI_Status* its) { return through_mpi(receiver, sender, its); });
    });
}

template <auto Call, class Number>
int replace(void* both, Number count, MPI_Datatype type, int to, int to_tag, int source, int tag,
            MPI_Comm comm, MPI_Status* status)
{
    const Buffer buffer{both, count, type};
    return route_send(buffer, to, to_tag, comm, [&](int receiver) {
        return route_receive(buffer, {source, tag}, comm, status, [&](int sender, MPI_Status* its) {
            is_replacing = true;
            const int error = real<Call>(both, count, type, receiver, to_tag, sender, tag, comm, its);
            is_replacing = false;
            return error;
        });
    });
}

#if MPI_VERSION >= 4
// MPICH may begin an immediate exchange later, and gives it no status. So its messages cannot be counted.
int post_uncounted(const Buffer& from, int to, int to_tag, const Buffer& into, Match match, MPI_Comm handle,
                   auto through_mpi)
{
    if (Communicator* const comm = find_communicator(handle))
        retire(*comm);
    return route_send(from, to, to_tag, handle, [&](int receiver) {
        MPI_Status unused{};
        return route_receive(into, match, handle, &unused,
                             [&](int sender, MPI_Status*) { return through_mpi(receiver, sender); });
    });
}

template <auto Call, class Number>
int post_exchange(const void* from, Number from_count, MPI_Datatype from_type, int to, int to_tag, void* into,
                  Number count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Request* made)
{
    return post_uncounted({const_cast<void*>(from), from_count, from_type}, to, to_tag, {into, count, type},
                          {source, tag}, comm, [&](int receiver, int sender) {
                              return real<Call>(from, from_count, from_type, receiver, to_tag, into, count,
                                                type, sender, tag, comm, made);
                          });
}

template <auto Call, class Number>
int post_replace(void* both, Number count, MPI_Datatype type, int to, int to_tag, int source, int tag,
                 MPI_Comm comm, MPI_Request* made)
{
    const Buffer buffer{both, count, type};
    return post_uncounted(buffer, to, to_tag, buffer, {source, tag}, comm, [&](int receiver, int sender) {
        return real<Call>(both, count, type, receiver, to_tag, sender, tag, comm, made);
    });
}
#endif

int probe(int source, int tag, MPI_Comm comm, MPI_Status* status)
{
    const Way way(comm, {source, tag});
    if (!way.held)
        return real<PMPI_Probe>(source, tag, comm, status);
    way.held->outcome.describe(status);
    return MPI_SUCCESS;
}

int probe_now(int source, int tag, MPI_Comm comm, int* found, MPI_Status* status)
{
    const Way way(comm, {source, tag});
    if (!way.held)
        return real<PMPI_Iprobe>(source, tag, comm, found, status);
    *found = 1;
    way.held->outcome.describe(status);
    return MPI_SUCCESS;
}

// A handle that no true message has. In MPICH those are handles of requests.
#ifdef MPICH_VERSION
MPI_Message make_message()
{
    MPI_Request request;
    real<PMPI_Recv_init>(nullptr, 0, MPI_BYTE, 0, 0, private_comm, &request);
    return request;
}

void free_message(MPI_Message* message)
{
    real<PMPI_Request_free>(message);
    *message = MPI_MESSAGE_NULL;
}
#else
MPI_Message make_message()
{
    MPI_Request request;
    MPI_Message message;
    real<PMPI_Isend>(nullptr, 0, MPI_BYTE, 0, 0, private_comm, &request);
    real<PMPI_Request_free>(&request);
    real<PMPI_Mprobe>(0, 0, private_comm, &message, MPI_STATUS_IGNORE);
    return message;
}

void free_message(MPI_Message* message)
{
    real<PMPI_Mrecv>(nullptr, 0, MPI_BYTE, message, MPI_STATUS_IGNORE);
}
#endif

MPI_Message claim_held(const Way& way, MPI_Status* status)
{
    Held held = way.comm->take(way.held);
    held.outcome.describe(status);
    if (held.message != MPI_MESSAGE_NULL)
        return held.message;
    const MPI_Message message = make_message();
    claims.emplace(message, Claim{way.comm->shared_from_this(), std::move(held)});
    return message;
}

// `found` is null for the blocking form.
int claim_now(int source, int tag, MPI_Comm comm, int* found, MPI_Message* message, MPI_Status* status)
{
    const Way way(comm, {source, tag});
    if (way.held) {
        *message = claim_held(way, status);
        if (found)
            *found = 1;
        return MPI_SUCCESS;
    }
    MPI_Status own;
    if (status == MPI_STATUS_IGNORE)
        status = &own;
    const int error = found ? real<PMPI_Improbe>(source, tag, comm, found, message, status)
                            : real<PMPI_Mprobe>(source, tag, comm, message, status);
    if (error == MPI_SUCCESS && (!found || *found) && source != MPI_PROC_NULL)
        envelope_of(comm, status->MPI_SOURCE, status->MPI_TAG).posted++;
    return error;
}

int claim(int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status)
{
    return claim_now(source, tag, comm, nullptr, message, status);
}

std::optional<Claim> redeem(MPI_Message* message, const Buffer& buffer)
{
    if (claims.empty() || !message || !buffer.is_valid())
        return {};
    const auto entry = claims.extract(*message);
    if (!entry)
        return {};
    free_message(message);
    return std::move(entry.mapped());
}

template <auto Call, class Number>
int receive_claimed(void* into, Number count, MPI_Datatype type, MPI_Message* message, MPI_Status* status)
{
    std::optional<Claim> claim = redeem(message, {into, count, type});
    if (!claim)
        return real<Call>(into, count, type, message, status);
    const Outcome outcome = claim->held.deliver({into, count, type});
    outcome.describe(status);
    return claim->comm->raise(outcome.error);
}

template <auto Call, class Number>
int post_claimed(void* into, Number count, MPI_Datatype type, MPI_Message* message, MPI_Request* made)
{
    std::optional<Claim> claim = redeem(message, {into, count, type});
    if (!claim)
        return real<Call>(into, count, type, message, made);
    *made = make_ended_request(*claim->comm, claim->held.deliver({into, count, type}));
    return MPI_SUCCESS;
}

} // namespace

void hook_messages()
{
    HOOK_BOTH(Send, send);
    HOOK_BOTH(Bsend, send);
    HOOK_BOTH(Rsend, send);
    HOOK_BOTH(Ssend, send);
    HOOK_BOTH(Isend, send);
    HOOK_BOTH(Ibsend, send);
    HOOK_BOTH(Irsend, send);
    HOOK_BOTH(Issend, send);
    HOOK_BOTH(Recv, receive);
    HOOK_BOTH(Irecv, post_receive);
    HOOK_BOTH(Sendrecv, exchange);
    HOOK_BOTH(Sendrecv_replace, replace);
#if MPI_VERSION >= 4
    HOOK_BOTH(Isendrecv, post_exchange);
    HOOK_BOTH(Isendrecv_replace, post_replace);
#endif
    HOOK(Probe, probe);
    HOOK(Iprobe, probe_now);
    HOOK(Mprobe, claim);
    HOOK(Improbe, claim_now);
    HOOK_BOTH(Mrecv, receive_claimed);
    HOOK_BOTH(Imrecv, post_claimed);
}

} // namespace prdma
