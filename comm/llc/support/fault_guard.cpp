#include "comm/llc/support/fault_guard.h"

#include <csignal>
#include <mutex>
#include <utility>

#include <ucontext.h>

namespace nagi::llc {

constinit thread_local sigjmp_buf* fault_exit = nullptr;

namespace {

struct sigaction earlier_bus, earlier_segv;

struct sigaction& earlier(int number) { return number == SIGBUS ? earlier_bus : earlier_segv; }

void pass_on(int number, siginfo_t* info, void* context)
{
    const struct sigaction action = earlier(number);
    const bool was_sent = info->si_code <= 0;
    if (action.sa_handler == SIG_IGN && was_sent)
        return;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        // A fault comes again by itself.
        signal(number, SIG_DFL);
        if (was_sent)
            raise(number);
        return;
    }
    if (action.sa_flags & SA_RESETHAND)
        earlier(number).sa_handler = SIG_DFL;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

void on_fault(int number, siginfo_t* info, void* context)
{
    if (!fault_exit || info->si_code <= 0)
        return pass_on(number, info, context);
    pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
    siglongjmp(*std::exchange(fault_exit, nullptr), 1);
}

} // namespace

void install_fault_guard()
{
    static std::once_flag installed;
    std::call_once(installed, [] {
        for (const int number : {SIGBUS, SIGSEGV}) {
            sigaction(number, nullptr, &earlier(number));
            struct sigaction action = earlier(number);
            action.sa_sigaction = on_fault;
            action.sa_flags = (action.sa_flags & (SA_NODEFER | SA_RESTART)) | SA_SIGINFO | SA_ONSTACK;
            sigaction(number, &action, nullptr);
        }
    });
}

} // namespace nagi::llc
