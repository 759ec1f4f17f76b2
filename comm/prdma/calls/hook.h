// Puts functions of ours in the place of MPI's.
#pragma once

#include <mutex>

#include "comm/prdma/preload/attach.h"
#include "comm/prdma/support/library.h"

namespace prdma {

inline Redirect redirect;

// With MPI_THREAD_MULTIPLE one lock guards all state. An error handler may call MPI while it is held.
inline bool is_threaded = false;
inline auto& state_lock = lasting<std::recursive_mutex>();

template <auto Hook, class... Arguments> int locked(Arguments... arguments)
{
    const std::scoped_lock guard(state_lock);
    return Hook(arguments...);
}

template <auto Call> void hook_unlocked(const char* name, decltype(Call) hook)
{
    real<Call> = reinterpret_cast<decltype(Call)>(redirect(name, reinterpret_cast<Function>(hook)));
}

template <auto Call, decltype(Call) Hook> void hook(const char* name)
{
    if (is_threaded)
        hook_unlocked<Call>(name, locked<Hook>);
    else
        hook_unlocked<Call>(name, Hook);
}

#define HOOK(name, ...) hook<PMPI_##name, __VA_ARGS__>(#name)
#define HOOK_UNLOCKED(name, ...) hook_unlocked<PMPI_##name>(#name, __VA_ARGS__)

// For a template whose first parameter is the call. MPI 4 has each again, with large counts.
#if MPI_VERSION >= 4
#define HOOK_BOTH(name, function)                                                                            \
    (HOOK(name, function<PMPI_##name>), HOOK(name##_c, function<PMPI_##name##_c>))
#else
#define HOOK_BOTH(name, function) HOOK(name, function<PMPI_##name>)
#endif

void hook_communicators();
void hook_completion();
void hook_messages();
void hook_requests();
// Comes last, and replaces the hooks that would block with the lock held.
void hook_blocking_calls_for_threads();

} // namespace prdma
