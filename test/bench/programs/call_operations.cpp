// The calls that runtimes make in inner loops, and signals that stay inside a job.
#include "test/bench/programs/operations.h"
#include "test/bench/programs/window.h"

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <ctime>
#include <err.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/times.h>
#include <ucontext.h>
#include <unistd.h>

namespace bench {
namespace {

template <bool (*call)()> struct Call : Repeated<Call<call>> {
    explicit Call(const Place&) {}
    void once() { require(call(), "the measured call"); }
};

bool ask_for_ids()
{
    uid_t users[3];
    gid_t groups[3];
    return getresuid(&users[0], &users[1], &users[2]) == 0 && getuid() == users[0] && geteuid() == users[1] &&
           getresgid(&groups[0], &groups[1], &groups[2]) == 0 && getgid() == groups[0] &&
           getegid() == groups[1];
}

// A newer C library would use the vDSO.
bool get_random_bytes()
{
    char bytes[16];
    return syscall(SYS_getrandom, bytes, sizeof bytes, 0) == sizeof bytes;
}

template <clockid_t clock> bool read_clock()
{
    timespec now;
    return clock_gettime(clock, &now) == 0;
}

bool get_usage()
{
    rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0;
}

bool get_times()
{
    tms spent;
    return times(&spent) != -1;
}

bool save_and_jump()
{
    sigjmp_buf saved;
    if (sigsetjmp(saved, 1) == 0)
        siglongjmp(saved, 1);
    return true;
}

// Blocks and unblocks in turn, since Linux does less for a mask that stays the same.
struct ChangeMask : Repeated<ChangeMask> {
    sigset_t signals, before;
    bool blocks = false;

    explicit ChangeMask(const Place&)
    {
        sigemptyset(&signals);
        sigaddset(&signals, SIGUSR1);
    }
    void once()
    {
        blocks = !blocks;
        require(sigprocmask(blocks ? SIG_BLOCK : SIG_UNBLOCK, &signals, &before) == 0, "sigprocmask");
    }
};

// To a coroutine and back.
struct SwapContexts : Repeated<SwapContexts> {
    static inline thread_local ucontext_t caller, coroutine;
    alignas(16) char stack[16384];

    static void yield_for_ever()
    {
        for (;;)
            swapcontext(&coroutine, &caller);
    }
    explicit SwapContexts(const Place&)
    {
        require(getcontext(&coroutine) == 0, "getcontext");
        coroutine.uc_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = sizeof stack};
        makecontext(&coroutine, yield_for_ever, 0);
    }
    void once() { require(swapcontext(&caller, &coroutine) == 0, "swapcontext"); }
};

thread_local std::atomic<unsigned> signals_handled;

void handle(int signal, void (*handler)(int, siginfo_t*, void*))
{
    struct sigaction action {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO;
    require(sigaction(signal, &action, nullptr) == 0, "sigaction");
}

void count_signal(int, siginfo_t*, void*) { signals_handled++; }

template <class Self> struct Handled : Operation {
    void run(unsigned count) final
    {
        signals_handled = 0;
        for (unsigned left = count; left > 0; left--)
            static_cast<Self*>(this)->once();
        if (signals_handled != count)
            errx(1, "the handler ran %u times, not %u", signals_handled.load(), count);
    }
};

struct Raise : Handled<Raise> {
    explicit Raise(const Place&) { handle(SIGUSR1, count_signal); }
    void once() { require(raise(SIGUSR1) == 0, "raise"); }
};

// The handler points the load at a good address, so it needs no call of its own.
struct FaultAndResume : Handled<FaultAndResume> {
    void* const forbidden = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    static void mend(int, siginfo_t*, void* context)
    {
        redirect_load(*static_cast<ucontext_t*>(context), context);
        signals_handled++;
    }
    explicit FaultAndResume(const Place&)
    {
        require(forbidden != MAP_FAILED, "mmap");
        handle(SIGSEGV, mend);
    }
    void once() { load_from(forbidden); }
};

// Thread 0 signals thread 1, which is computing, each time that the last handler has returned.
struct SignalOtherThread : Operation {
    static inline pthread_t receiver;
    static inline std::atomic<bool> is_ready;
    const bool sends;

    explicit SignalOtherThread(const Place& place) : sends(place.thread == 0)
    {
        if (place.threads != 2)
            errx(2, "pthread-kill takes two threads");
        if (!sends)
            receiver = pthread_self();
        handle(SIGUSR1, count_signal);
    }
    static void send()
    {
        spin_until([] { return is_ready.load(); });
        is_ready = false;
        require(pthread_kill(receiver, SIGUSR1) == 0, "pthread_kill");
    }
    static void receive()
    {
        signals_handled = 0;
        is_ready = true;
        spin_until([] { return signals_handled > 0; });
    }
    void run(unsigned count) override
    {
        while (count--)
            sends ? send() : receive();
    }
};

constexpr OperationKind kinds[] = {
    {"sigprocmask", make<ChangeMask>},
    {"swapcontext", make<SwapContexts>},
    {"sigsetjmp", make<Call<save_and_jump>>},
    {"ids", make<Call<ask_for_ids>>},
    {"getrandom", make<Call<get_random_bytes>>},
    {"thread-clock", make<Call<read_clock<CLOCK_THREAD_CPUTIME_ID>>>},
    {"process-clock", make<Call<read_clock<CLOCK_PROCESS_CPUTIME_ID>>>},
    {"getrusage", make<Call<get_usage>>},
    {"times", make<Call<get_times>>},
    {"raise", make<Raise>},
    {"segv", make<FaultAndResume>},
    {"pthread-kill", make<SignalOtherThread>},
};

} // namespace

constinit const std::span<const OperationKind> call_operations = kinds;

} // namespace bench
