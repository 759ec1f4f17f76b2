#include "comm/prdma/lanes/tokens.h"

#include <algorithm>
#include <utility>

namespace prdma {
namespace {

auto& dropped = lasting<std::vector<MPI_Request>>();

bool has_arrived(MPI_Request token)
{
    int has_ended = 0;
    real<PMPI_Test>(&token, &has_ended, MPI_STATUS_IGNORE);
    return has_ended;
}

// Holds what MPI has before the token of the held message at `place`. Returns that message's new place.
size_t hold_earlier(Communicator& comm, Tokens& tokens, size_t place)
{
    for (const uint64_t last = std::exchange(comm.held[place].token, 0); tokens.taken < last;) {
        MPI_Message message;
        MPI_Status status;
        real<PMPI_Mprobe>(tokens.rank, MPI_ANY_TAG, comm.handle, &message, &status);
        if (status.MPI_TAG == token_tag) {
            real<PMPI_Mrecv>(nullptr, 0, MPI_BYTE, &message, MPI_STATUS_IGNORE);
            tokens.taken++;
        } else {
            MPI_Count size = 0;
            PMPI_Get_elements_x(&status, MPI_BYTE, &size);
            comm.hold({{tokens.rank, status.MPI_TAG, static_cast<size_t>(size)}, message}, place++);
        }
    }
    return place;
}

} // namespace

void drop_tokens(const Communicator& comm, Tokens& tokens, uint64_t up_to)
{
    std::erase_if(dropped, has_arrived);
    for (; tokens.taken < up_to; tokens.taken++)
        real<PMPI_Irecv>(nullptr, 0, MPI_BYTE, tokens.rank, token_tag, comm.handle, &dropped.emplace_back());
}

void sort_held(Communicator& comm, int source)
{
    std::erase_if(comm.tokens_left, [&](Tokens tokens) {
        if (source != MPI_ANY_SOURCE && source != tokens.rank)
            return false;
        for (size_t place = 0; place < comm.held.size(); place++)
            if (comm.held[place].outcome.source == tokens.rank)
                place = hold_earlier(comm, tokens, place);
        drop_tokens(comm, tokens, tokens.sent);
        return true;
    });
}

bool try_to_drop_tokens(Communicator& comm, int rank)
{
    const auto needs_one = [rank](const Held& held) {
        return held.outcome.source == rank && held.token != 0;
    };
    if (std::ranges::any_of(comm.held, needs_one))
        return false;
    sort_held(comm, rank);
    return true;
}

void await_dropped_tokens()
{
    for (MPI_Request& token : std::exchange(dropped, {}))
        real<PMPI_Wait>(&token, MPI_STATUS_IGNORE);
}

} // namespace prdma
