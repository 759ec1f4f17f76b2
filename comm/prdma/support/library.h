// The two libraries beneath: MPI and LLC.
#pragma once

#include <llc.h>
#include <mpi.h>

#include <cstdint>

namespace prdma {

// MPI's own function, for a call that is redirected. Its PMPI_ name would lead back here.
template <auto Call> inline decltype(Call) real = nullptr;

inline llc_context* llc = nullptr;

// A copy of MPI_COMM_SELF that the program cannot see. Its errors are returned.
inline MPI_Comm private_comm;

// The tag of tokens, which Outlet explains. A communicator on which the program uses it gets no lanes.
inline int token_tag;

// For state that must not be torn down by exit(), when MPI or LLC may be gone.
template <class T> T& lasting() { return *new T; }

// Ends the job, as MPI does when it loses a peer.
[[noreturn]] void fail(const char* action, int error);

inline void must(int result, const char* action)
{
    if (result < 0) [[unlikely]]
        fail(action, result);
}

inline void drive_llc() { llc_poll(llc, nullptr, 0); }
void drive_mpi();

// A loop that waits. It keeps MPI going too, since what it waits for may hang on a message of MPI's.
class Spinner {
public:
    void pause();

private:
    unsigned turns_ = 0;
};

struct Tally {
    uint64_t carried = 0;
    uint64_t left_to_mpi = 0;

    uint64_t started() const { return carried + left_to_mpi; }
};

// For PRDMA_REPORT.
struct Statistics {
    Tally sends, receives;
    uint64_t lanes_opened = 0;
};

inline Statistics statistics;

} // namespace prdma
