// Accesses to memory that its owner may take away at any moment.
#pragma once

#include <csetjmp>

namespace nagi::llc {

// Puts a handler for SIGBUS and SIGSEGV in front of the program's, once.
void install_fault_guard();

// A handler may not allocate, as the first use of any other kind of thread-local variable can.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local sigjmp_buf* fault_exit;

// False if the access faulted. It is left in the middle then, so it must own nothing.
template <class Access> [[gnu::noinline]] bool guarded(Access access)
{
    sigjmp_buf exit;
    if (sigsetjmp(exit, 0) != 0)
        return false;
    fault_exit = &exit;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    access();
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    fault_exit = nullptr;
    return true;
}

} // namespace nagi::llc
