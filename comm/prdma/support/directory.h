// Where the ranks of MPI_COMM_WORLD are in LLC. Some may not have this library, so by default nothing here is
// collective: each rank publishes its address through MPI's name service.
#pragma once

#include <optional>

#include "comm/prdma/support/library.h"

namespace prdma {

// Returns whether the launcher has a name service.
bool publish_address(const llc_address& own);
void withdraw_address();

// Instead of that, for a job in which all ranks call it. One that takes no part gives nothing.
void gather_addresses(const std::optional<llc_address>& own);

// LLC's number for a rank of this communicator. A rank that is not found now may be later.
std::optional<int> find_peer(MPI_Comm comm, int rank);

} // namespace prdma
