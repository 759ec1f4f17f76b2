#include "test/prdma/harness.h"

#include <dlfcn.h>
#include <sched.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>

namespace harness {
namespace {

template <class Function> Function* from_library(const char* library, const char* name)
{
    return reinterpret_cast<Function*>(dlsym(dlopen(library, RTLD_LAZY | RTLD_NOLOAD), name));
}

constexpr const char* llc_library = "libllc.so.1";

} // namespace

bool is_threaded() { return std::getenv("TEST_THREADS"); }

void start()
{
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, is_threaded() ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

extern "C" int llc_pattern_start(void* llc, void* pattern)
{
    static const auto next = from_library<decltype(llc_pattern_start)>(llc_library, __func__);
    patterns_started++;
    return next(llc, pattern);
}

extern "C" int llc_send(void* llc, int peer, uint64_t tag, const void* from, size_t size, void* request)
{
    static const auto next = from_library<decltype(llc_send)>(llc_library, __func__);
    return std::getenv("TEST_UNREACHABLE") ? -EHOSTUNREACH : next(llc, peer, tag, from, size, request);
}

// MPICH never yields, so where ranks share a core each message would take a time slice.
extern "C" unsigned ucp_worker_progress(void* worker)
{
    static const auto next = from_library<decltype(ucp_worker_progress)>("libucp.so.0", __func__);
    const unsigned events = next(worker);
    if (events == 0)
        sched_yield();
    return events;
}

} // namespace harness
