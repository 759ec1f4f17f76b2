// Gives each new communicator an id on which its members agree, without a message.
#include <tuple>

#include "comm/prdma/calls/hook.h"
#include "comm/prdma/calls/matching.h"

namespace prdma {
namespace {

// The parts of a split share an id, but no member. `Result` is the place of the new handle among `rest`.
template <auto Call, size_t Result, class... Rest> int construct(MPI_Comm handle, Rest... rest)
{
    const int error = real<Call>(handle, rest...);
    const std::scoped_lock guard(state_lock);
    if (Communicator* const parent = error == MPI_SUCCESS ? find_communicator(handle) : nullptr) {
        const uint64_t id = parent->next_child_id();
        if (const MPI_Comm child = *std::get<Result>(std::tuple(rest...)); child != MPI_COMM_NULL)
            add_communicator(child, id);
    }
    return error;
}

std::shared_ptr<Communicator> retire_if_freeable(const MPI_Comm* handle)
{
    const std::scoped_lock guard(state_lock);
    const bool is_freeable = handle && *handle != MPI_COMM_WORLD && *handle != MPI_COMM_SELF;
    Communicator* const comm = is_freeable ? find_communicator(*handle) : nullptr;
    if (!comm)
        return nullptr;
    retire(*comm);
    return comm->shared_from_this();
}

// The callbacks of its attributes may still use it, and may block.
template <auto Call> int destroy(MPI_Comm* handle)
{
    std::shared_ptr<Communicator> comm = retire_if_freeable(handle);
    const int error = real<Call>(handle);
    const std::scoped_lock guard(state_lock);
    if (const auto last = std::move(comm); last && error == MPI_SUCCESS)
        forget_communicator(*last);
    return error;
}

} // namespace

#define HOOK_CONSTRUCTOR(name, result) HOOK_UNLOCKED(name, construct<PMPI_##name, result>)

void hook_communicators()
{
    HOOK_CONSTRUCTOR(Comm_dup, 0);
    HOOK_CONSTRUCTOR(Comm_dup_with_info, 1);
    HOOK_CONSTRUCTOR(Comm_idup, 0);
#if MPI_VERSION >= 4
    HOOK_CONSTRUCTOR(Comm_idup_with_info, 1);
#endif
    HOOK_CONSTRUCTOR(Comm_create, 1);
    HOOK_CONSTRUCTOR(Comm_split, 2);
    HOOK_CONSTRUCTOR(Comm_split_type, 3);
    HOOK_CONSTRUCTOR(Cart_create, 4);
    HOOK_CONSTRUCTOR(Cart_sub, 1);
    HOOK_CONSTRUCTOR(Graph_create, 4);
    HOOK_CONSTRUCTOR(Dist_graph_create, 7);
    HOOK_CONSTRUCTOR(Dist_graph_create_adjacent, 8);
    HOOK_UNLOCKED(Comm_free, destroy<PMPI_Comm_free>);
    HOOK_UNLOCKED(Comm_disconnect, destroy<PMPI_Comm_disconnect>);
}

} // namespace prdma
