#include "comm/llc/support/system.h"

#include <csignal>

#include <sys/prctl.h>
#include <sys/random.h>

#include <uti.h>

#include "comm/llc/support/card.h"

namespace nagi::llc {

uint64_t random_word()
{
    uint64_t word = 0;
    while (word == 0)
        check(getentropy(&word, sizeof word) == 0, "get random bytes");
    return word;
}

UtilityThread::UtilityThread(const char* name, std::function<void()> work)
    : name_(name), work_(std::move(work))
{
    const auto run = [](void* argument) -> void* {
        const UtilityThread& self = *static_cast<UtilityThread*>(argument);
        prctl(PR_SET_NAME, self.name_);
        self.work_();
        return nullptr;
    };

    uti_attr_t wishes;
    uti_attr_init(&wishes);
    if (is_on_card)
        UTI_ATTR_PREFER_LWK(&wishes);

    sigset_t blocked, before;
    sigfillset(&blocked);
    for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
        sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int error = uti_pthread_create(&thread_, nullptr, run, this, &wishes);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    check_code(error, "start a utility thread");
}

} // namespace nagi::llc
