// With MPI_THREAD_MULTIPLE no thread may block while it holds the lock. So each blocking call is made of
// immediate ones, whose PMPI_ names lead to the hooks that take it.
#include <sched.h>

#include <algorithm>
#include <span>

#include "comm/prdma/calls/hook.h"
#include "comm/prdma/calls/requests.h"
#include "comm/prdma/calls/routing.h"

namespace prdma {
namespace {

// `attempt` takes a flag that it sets when it is done.
int repeat(auto attempt)
{
    constexpr unsigned turns_before_yielding = 64;
    for (unsigned turns = 0;; turns++) {
        int is_done = 0;
        if (const int error = attempt(&is_done); error != MPI_SUCCESS || is_done)
            return error;
        if (turns >= turns_before_yielding)
            sched_yield();
    }
}

// Only its own start makes a request watched, so the answer stays true without the lock.
bool is_left_to_mpi(int count, MPI_Request* handles)
{
    const std::scoped_lock guard(state_lock);
    return Request::watched == 0 || count <= 0 || !handles ||
           std::ranges::none_of(std::span(handles, count), [](MPI_Request handle) {
               const Request* const request = request_of(handle);
               return request && request->state != Request::State::LeftToMpi;
           });
}

int wait_one(MPI_Request* handle, MPI_Status* status)
{
    return is_left_to_mpi(1, handle) ? real<PMPI_Wait>(handle, status)
                                     : repeat([&](int* flag) { return PMPI_Test(handle, flag, status); });
}

int wait_any(int count, MPI_Request* handles, int* index, MPI_Status* status)
{
    return is_left_to_mpi(count, handles)
               ? real<PMPI_Waitany>(count, handles, index, status)
               : repeat([&](int* flag) { return PMPI_Testany(count, handles, index, flag, status); });
}

int wait_all(int count, MPI_Request* handles, MPI_Status* statuses)
{
    return is_left_to_mpi(count, handles)
               ? real<PMPI_Waitall>(count, handles, statuses)
               : repeat([&](int* flag) { return PMPI_Testall(count, handles, flag, statuses); });
}

int wait_some(int count, MPI_Request* handles, int* done, int* indices, MPI_Status* statuses)
{
    if (is_left_to_mpi(count, handles))
        return real<PMPI_Waitsome>(count, handles, done, indices, statuses);
    return repeat([&](int* flag) {
        const int error = PMPI_Testsome(count, handles, done, indices, statuses);
        *flag = error != MPI_SUCCESS || *done != 0;
        return error;
    });
}

int probe(int source, int tag, MPI_Comm comm, MPI_Status* status)
{
    return repeat([&](int* flag) { return PMPI_Iprobe(source, tag, comm, flag, status); });
}

int claim(int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status)
{
    return repeat([&](int* flag) { return PMPI_Improbe(source, tag, comm, flag, message, status); });
}

template <auto Post, class... Arguments> int post_and_wait(MPI_Status* status, Arguments... arguments)
{
    MPI_Request request;
    const int error = Post(arguments..., &request);
    return error != MPI_SUCCESS ? error : wait_one(&request, status);
}

template <auto Post, class... Arguments> int send(Arguments... arguments)
{
    return post_and_wait<Post>(MPI_STATUS_IGNORE, arguments...);
}

bool has_handler_of_world(MPI_Comm comm)
{
    MPI_Errhandler own, worlds;
    real<PMPI_Comm_get_errhandler>(comm, &own);
    real<PMPI_Comm_get_errhandler>(MPI_COMM_WORLD, &worlds);
    const bool is_same = own == worlds;
    PMPI_Errhandler_free(&own);
    PMPI_Errhandler_free(&worlds);
    return is_same;
}

// Without the lock there is no telling when MPI's own call has been posted, so that could lose its message to
// the closing of an inlet from the same source. But MPICH gives the errors of MPI_Wait to the world's
// handler.
template <auto Call, auto Post, class Number>
int receive(void* into, Number count, MPI_Datatype type, int source, int tag, MPI_Comm handle,
            MPI_Status* status)
{
    std::unique_lock guard(state_lock);
    const Communicator* const known = source == MPI_PROC_NULL ? nullptr : find_communicator(handle);
    if (!known || (!known->inlets.empty() && has_handler_of_world(handle))) {
        guard.unlock();
        return known ? post_and_wait<Post>(status, into, count, type, source, tag, handle)
                     : real<Call>(into, count, type, source, tag, handle, status);
    }
    const std::shared_ptr<Communicator> comm = communicators[handle];
    const Match all{source, MPI_ANY_TAG};
    make_way(*comm, all);
    comm->wildcards.push_back(all);
    const int error =
        route_receive({into, count, type}, {source, tag}, handle, status, [&](int peer, MPI_Status* its) {
            guard.unlock();
            const int its_error = real<Call>(into, count, type, peer, tag, handle, its);
            guard.lock();
            return its_error;
        });
    comm->wildcards.erase(std::ranges::find(comm->wildcards, all));
    return error;
}

template <auto Post, class Number>
int receive_claimed(void* into, Number count, MPI_Datatype type, MPI_Message* message, MPI_Status* status)
{
    // MPICH gives the right status for this only in the blocking form.
    if (message && *message == MPI_MESSAGE_NO_PROC)
        return real<PMPI_Mrecv>(nullptr, 0, type, message, status);
    return post_and_wait<Post>(status, into, count, type, message);
}

template <auto Send, auto Receive, class Number>
int exchange(const void* from, Number from_count, MPI_Datatype from_type, int to, int to_tag, void* into,
             Number count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status* status)
{
    MPI_Request sending;
    if (const int error = Send(from, from_count, from_type, to, to_tag, comm, &sending); error != MPI_SUCCESS)
        return error;
    const int error = Receive(into, count, type, source, tag, comm, status);
    const int its_error = wait_one(&sending, MPI_STATUS_IGNORE);
    return error != MPI_SUCCESS ? error : its_error;
}

template <auto Exchange, class Number>
int replace(void* both, Number count, MPI_Datatype type, int to, int to_tag, int source, int tag,
            MPI_Comm comm, MPI_Status* status)
{
    const Buffer buffer{both, count, type};
    std::unique_lock guard(state_lock);
    const Bytes copy = buffer.is_valid() ? buffer.packed() : Bytes();
    guard.unlock();
    const ByteRun run(copy.size());
    return Exchange(copy.data(), run.count, run.type, to, to_tag, both, count, type, source, tag, comm,
                    status);
}

// The search for a peer swaps the handlers for a moment.
template <auto Call, class Handler> int use_handler(MPI_Comm comm, Handler handler)
{
    return real<Call>(comm, handler);
}

} // namespace

#define HOOK_MESSAGES(suffix)                                                                                \
    HOOK_UNLOCKED(Send##suffix, send<PMPI_Isend##suffix>);                                                   \
    HOOK_UNLOCKED(Rsend##suffix, send<PMPI_Irsend##suffix>);                                                 \
    HOOK_UNLOCKED(Ssend##suffix, send<PMPI_Issend##suffix>);                                                 \
    HOOK_UNLOCKED(Recv##suffix, receive<PMPI_Recv##suffix, PMPI_Irecv##suffix>);                             \
    HOOK_UNLOCKED(Mrecv##suffix, receive_claimed<PMPI_Imrecv##suffix>);                                      \
    HOOK_UNLOCKED(Sendrecv##suffix, exchange<PMPI_Isend##suffix, PMPI_Recv##suffix>);                        \
    HOOK_UNLOCKED(Sendrecv_replace##suffix, replace<PMPI_Sendrecv##suffix>)

void hook_blocking_calls_for_threads()
{
    HOOK_MESSAGES();
#if MPI_VERSION >= 4
    HOOK_MESSAGES(_c);
#endif
    HOOK_UNLOCKED(Probe, probe);
    HOOK_UNLOCKED(Mprobe, claim);
    HOOK_UNLOCKED(Wait, wait_one);
    HOOK_UNLOCKED(Waitany, wait_any);
    HOOK_UNLOCKED(Waitall, wait_all);
    HOOK_UNLOCKED(Waitsome, wait_some);
    HOOK(Comm_get_errhandler, use_handler<PMPI_Comm_get_errhandler>);
    HOOK(Comm_set_errhandler, use_handler<PMPI_Comm_set_errhandler>);
}

} // namespace prdma
