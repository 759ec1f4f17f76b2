// Masks that change with no other call around them, and signals between the threads of a process.
#include "test/guest/behaviour/support.h"

#include <sys/epoll.h>

namespace {

// The child does `prepare` and then `go_on`, with the signal between them. It makes no call to learn of that.
template <class Prepare, class GoOn> pid_t signal_between(int signal, Prepare prepare, GoOn go_on)
{
    Counter& stage = *shared<Counter>();
    const pid_t child = spawn([&] {
        stage = 0;
        prepare();
        for (stage = 1; stage != 2;)
            sched_yield();
        go_on();
    });
    AWAIT(stage == 1);
    OK(kill(child, signal));
    stage = 2;
    return child;
}

void yield_until(const Counter& counter, int value)
{
    while (counter < value)
        sched_yield();
}

bool is_pending(int signal)
{
    sigset_t pending;
    OK(sigpending(&pending));
    return sigismember(&pending, signal);
}

} // namespace

CASE(a_fatal_signal_waits_for_a_mask_just_set)
{
    Counter& reached = *shared<Counter>();
    const auto go_on = [&] {
        reached++;
        unblock({SIGTERM});
        reached++;
    };
    for (int round = 0; round < rounds(); round++) {
        reached = 0;
        DIES(signal_between(
                 SIGTERM, [] { block({SIGTERM}); }, go_on),
             SIGTERM);
        EQ(reached, 1);
    }
}

CASE(a_fatal_signal_kills_at_once_after_a_mask_just_cleared)
{
    block({SIGTERM});
    const pid_t child = signal_between(
        SIGTERM, [] { unblock({SIGTERM}); }, spin);
    OK(kill(child, SIGKILL));
    DIES(child, SIGTERM);
}

CASE(an_ignored_signal_is_kept_by_a_mask_just_set)
{
    handle(SIGUSR2, SIG_IGN);
    for (const int signal : {SIGWINCH, SIGUSR2})
        EXITS(signal_between(
                  signal, [=] { block({signal}); }, [=] { CHECK(is_pending(signal)); }),
              0);
}

CASE(an_ignored_signal_is_not_kept_for_a_later_mask)
{
    const auto go_on = [] {
        block({SIGWINCH});
        CHECK(!is_pending(SIGWINCH));
    };
    for (int round = 0; round < rounds(); round++)
        EXITS(signal_between(
                  SIGWINCH, [] {}, go_on),
              0);
}

CASE(a_signal_comes_before_the_call_that_allows_it_ends)
{
    count_signal(SIGUSR1);
    const auto go_on = [] {
        EQ(caught[SIGUSR1], 0);
        unblock({SIGUSR1});
        EQ(caught[SIGUSR1], 1);
    };
    for (int round = 0; round < rounds(); round++)
        EXITS(signal_between(
                  SIGUSR1, [] { block({SIGUSR1}); }, go_on),
              0);
}

CASE(a_process_signal_passes_over_a_thread_that_has_just_blocked_it)
{
    static Counter taker, stage;
    handle(SIGUSR1, [](int) { taker = gettid(); });
    const pthread_t other = start([] {
        for (int round = 1; round <= rounds(); round++, stage++) {
            yield_until(stage, 2 * round - 1);
            OK(kill(getpid(), SIGUSR1));
            EQ(taker.exchange(0), gettid());
        }
    });
    for (int round = 1; round <= rounds(); round++) {
        block({SIGUSR1});
        stage++;
        yield_until(stage, 2 * round);
        unblock({SIGUSR1});
    }
    join(other);
}

CASE(no_signal_meets_a_mask_that_keeps_changing)
{
    struct Shared {
        Counter sent, handled, is_blocked;
    };
    static Shared& state = *shared<Shared>();
    const int count = 20 * rounds();
    handle(SIGUSR1, [](int) {
        CHECK(!state.is_blocked);
        state.handled++;
    });
    const auto send = [=](auto one) {
        for (; state.sent < count; state.sent++) {
            AWAIT(state.handled == state.sent);
            one();
        }
    };
    const auto receive = [=] {
        while (state.handled < count) {
            block({SIGUSR1});
            state.is_blocked = true;
            sched_yield();
            state.is_blocked = false;
            const int due = state.sent;
            unblock({SIGUSR1});
            AT_LEAST(state.handled, due);
        }
    };
    const pid_t child = spawn(receive);
    send([=] { OK(kill(child, SIGUSR1)); });
    EXITS(child, 0);
    state.sent = state.handled = 0;
    const pthread_t sibling = start(receive);
    send([=] { EQ(pthread_kill(sibling, SIGUSR1), 0); });
    join(sibling);
}

CASE(ignored_signals_interrupt_no_call)
{
    Counter& is_done = *shared<Counter>();
    const pid_t child = spawn([&] {
        const int events = OK(epoll_create1(0));
        epoll_event event;
        for (int round = 0; round < 30 * rounds(); round++)
            EQ(epoll_wait(events, &event, 1, 1), 0);
        is_done = true;
    });
    while (!is_done)
        OK(kill(child, SIGWINCH));
    EXITS(child, 0);
}

CASE(every_call_sees_a_signal_from_a_sibling)
{
    static Counter stage;
    count_signal(SIGUSR1);
    block({SIGUSR1});
    const pthread_t receiver = start([] {
        stage++;
        yield_until(stage, 2);
        const sigset_t set = set_of({SIGUSR1});
        const timespec at_once{};
        siginfo_t info;
        EQ(syscall(SYS_rt_sigtimedwait, &set, &info, &at_once, 8), SIGUSR1);
        EQ(info.si_code, SI_TKILL);
        EQ(info.si_pid, getpid());
        EQ(info.si_uid, getuid());
        CHECK(!is_pending(SIGUSR1));
    });
    yield_until(stage, 1);
    EQ(pthread_kill(receiver, SIGUSR1), 0);
    EQ(pthread_kill(receiver, SIGUSR1), 0);
    stage++;
    join(receiver);
    EQ(caught[SIGUSR1], 0);
}

CASE(realtime_signals_from_a_sibling_keep_their_order)
{
    static Counter handled, has_begun;
    const int count = 12 * rounds();
    handle(SIGRTMIN,
           [](int, siginfo_t* info, void*) { EQ(info->si_code, handled++ % 3 == 2 ? SI_QUEUE : SI_TKILL); });
    const pthread_t receiver = start([=] {
        for (has_begun++; handled < count; sched_yield()) {
            if (handled % 2 != 0)
                getppid();
        }
    });
    yield_until(has_begun, 1);
    for (int sent = 0; sent < count; yield_until(handled, sent += 3)) {
        EQ(pthread_kill(receiver, SIGRTMIN), 0);
        EQ(pthread_kill(receiver, SIGRTMIN), 0);
        EQ(pthread_sigqueue(receiver, SIGRTMIN, {}), 0);
    }
    join(receiver);
}

CASE(ignoring_discards_what_a_sibling_has_pending)
{
    static Counter stage;
    count_signal(SIGUSR1);
    block({SIGUSR1});
    const pthread_t receiver = start([] {
        stage++;
        yield_until(stage, 2);
        unblock({SIGUSR1});
    });
    yield_until(stage, 1);
    EQ(pthread_kill(receiver, SIGUSR1), 0);
    handle(SIGUSR1, SIG_IGN);
    count_signal(SIGUSR1);
    stage++;
    join(receiver);
    EQ(caught[SIGUSR1], 0);
}

CASE(status_shows_the_mask_and_the_signals_of_a_sibling)
{
    static Counter tid, is_done;
    count_signal(SIGUSR2);
    const pthread_t sibling = start([] {
        block({SIGUSR2});
        tid = gettid();
        yield_until(is_done, 1);
    });
    yield_until(tid, 1);
    EQ(pthread_kill(sibling, SIGUSR2), 0);
    const char* status = read_file(text("/proc/self/task/%d/status", tid.load()));
    EQ(strtoul(after(status, "SigBlk:"), nullptr, 16), set_of({SIGUSR2}).__val[0]);
    EQ(strtoul(after(status, "SigPnd:"), nullptr, 16), set_of({SIGUSR2}).__val[0]);
    is_done++;
    join(sibling);
}

CASE(a_fork_copies_one_moment_of_the_actions)
{
    static Counter is_done;
    const pthread_t changer = start([] {
        while (!is_done) {
            count_signal(SIGUSR1);
            handle(SIGUSR1, SIG_IGN);
        }
    });
    AWAIT(signal(SIGUSR1, SIG_IGN) != SIG_DFL);
    for (int round = 0; round < rounds(); round++) {
        EXITS(spawn([] {
                  struct sigaction action;
                  OK(sigaction(SIGUSR1, nullptr, &action));
                  OK(kill(getpid(), SIGUSR1));
                  EQ(caught[SIGUSR1], action.sa_handler != SIG_IGN);
              }),
              0);
    }
    is_done++;
    join(changer);
}
