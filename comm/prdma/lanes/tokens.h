// The receiver's side of tokens, which Outlet explains. A token may be stuck in the sender's MPI until its
// next call, so only a receive that must know the order of different tags waits for one.
#pragma once

#include "comm/prdma/lanes/communicator.h"

namespace prdma {

// Does not wait.
void drop_tokens(const Communicator& comm, Tokens& tokens, uint64_t up_to);

// Puts the held messages from this source, or from any, in their order among MPI's, and drops all tokens.
void sort_held(Communicator& comm, int source);

// The same for one rank, if that needs no waiting. Returns whether none of its tokens is left.
bool try_to_drop_tokens(Communicator& comm, int rank);

// For MPI_Finalize, which wants no receive under way.
void await_dropped_tokens();

} // namespace prdma
