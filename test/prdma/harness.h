// What the MPI programs of these tests share.
#pragma once

#include <mpi.h>

#include <atomic>

namespace harness {

inline int rank, ranks;

// Calls of llc_pattern_start in this process.
inline std::atomic<long> patterns_started;

// TEST_THREADS asks for MPI_THREAD_MULTIPLE. With TEST_UNREACHABLE, LLC can send to no peer.
void start();
bool is_threaded();

} // namespace harness
