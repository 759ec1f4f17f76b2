// A proxy that lies. Its LWK thread makes random calls, and gets random answers.
#include "test/guest/safety/calls.h"
#include "test/guest/safety/driver.h"

#include "base/signals.h"

#include <sys/uio.h>

namespace {

constexpr int plan_size = 256, requests_for_each_proxy = 150;

RandomCall plan[plan_size];
uint64_t records[records_size / sizeof(uint64_t)];
Counter* answers;
nagi_copy honest_copy;

// Runs on the LWK, also as a signal handler. getppid brings it back to the proxy now and then.
[[noreturn]] void follow_plan()
{
    static unsigned step;
    for (size_t i = 0; i < sizeof records / sizeof *records && !step; i++)
        reinterpret_cast<uint64_t*>(playground)[i] = records[i];
    const nagi::SignalAction again{reinterpret_cast<uint64_t>(follow_plan),
                                   nagi::SignalAction::has_restorer | SA_NODEFER};
    for (const int signal : {SIGSEGV, SIGUSR1})
        make_call(
            {SYS_rt_sigaction, {static_cast<uint64_t>(signal), reinterpret_cast<uint64_t>(&again), 0, 8}});
    for (;;)
        make_call(++step % 8 ? plan[step % plan_size] : RandomCall{SYS_getppid});
}

void* somewhere() { return reinterpret_cast<void*>(playground + below(playground_size / page) * page); }

void meddle_with_window()
{
    static const Pipe pipe;
    const iovec range = {somewhere(), pick({page, 8 * page, large_page})};
    switch (below(7)) {
    case 0:
        vmsplice(pipe.writer, &range, 1, SPLICE_F_NONBLOCK);
        break;
    case 1:
        munmap(range.iov_base, range.iov_len);
        break;
    case 2:
        mprotect(range.iov_base, range.iov_len, below(8));
        break;
    case 3:
        mremap(range.iov_base, range.iov_len, range.iov_len, MREMAP_MAYMOVE | MREMAP_FIXED, somewhere());
        break;
    case 4:
        map_at(range.iov_base, range.iov_len);
        break;
    case 5:
        madvise(range.iov_base, range.iov_len, MADV_DOFORK);
        break;
    default:
        syscall(SYS_getrandom, range.iov_base, page, 0);
    }
}

void misuse_gate(const Proxy& proxy)
{
    nagi_exchange_head& head = proxy.exchange->head;
    const uint32_t slot = head.slot;
    for (__u64& argument : head.args)
        argument = pick({0, below(8), reinterpret_cast<uint64_t>(somewhere()), wild_word()});
    head.value = below(12);
    head.slot = one_in(8) ? wild_word() : slot;
    proxy.enter(NAGI_GATE_ATTACH + below(NAGI_GATE_COPY + 2));
    head.slot = slot;
    ioctl(proxy.ticket, NAGI_SWEEP);
}

void lie(const Proxy& proxy);

// A process of its own in this address space, as a copy of a program is.
template <class Body> void start_beside(Body body)
{
    constexpr size_t stack_size = 256 * KiB;
    void* const stored = memcpy(map(stack_size), static_cast<void*>(&body), sizeof body);
    const auto run = [](void* argument) { return (*static_cast<Body*>(argument))(), 0; };
    clone(run, static_cast<char*>(stored) + stack_size, CLONE_VM | CLONE_FILES, stored);
}

// Takes the child's slot in a new process or thread, or in this one, or leaves it waiting.
void answer_clone(Proxy proxy)
{
    const uint32_t slot = proxy.exchange->payload.clone.child.mailbox;
    const bool forks = proxy.enter(NAGI_GATE_PREPARE_FORK) == 0;
    if (forks)
        proxy.bound.gate = proxy.exchange->head.value;
    proxy.exchange = reinterpret_cast<nagi_exchange*>(proxy.bound.window_end + (1 + slot % 15) * page);
    const auto become_child = [=] {
        proxy.exchange->head.slot = slot;
        if ((!forks || proxy.enter(NAGI_GATE_ADOPT) == 0) && proxy.enter(NAGI_GATE_ATTACH) == 0)
            lie(proxy);
    };
    if (one_in(4))
        return;
    if (!forks && one_in(2))
        start_beside(become_child);
    else if (one_in(2))
        spawn_above_the_window(become_child);
    else
        (void)start(become_child);
}

long invent_answer(const Proxy& proxy)
{
    const nagi_request& request = proxy.exchange->request;
    nagi_payload& payload = proxy.exchange->payload;
    long result = 0;
    switch (request.operation) {
    case NAGI_TAKE_SIGNAL:
        payload.signal = {{pick({SIGUSR1, SIGUSR1, SIGQUIT, wild_word()})}, below(2), wild_word()};
        result = 1;
        break;
    case NAGI_LOAD:
        payload.image.copy = honest_copy;
        payload.image.copy.count = pick({1, 2, 3, NAGI_MAX_COPIES});
        payload.image.copy.index = below(payload.image.copy.count);
        payload.image.copy.pid_address = reinterpret_cast<uint64_t>(somewhere());
        result = pick({NAGI_LOAD_SEGMENTS, NAGI_LOAD_START, NAGI_LOAD_COPY, NAGI_LOAD_COPY});
        break;
    case NAGI_PREPARE_UTILITY:
        payload.utility.state = reinterpret_cast<uint64_t>(somewhere());
        payload.utility.tallies = reinterpret_cast<uint64_t>(somewhere());
        break;
    case NAGI_RUN_ON_LINUX:
        payload.wake = {reinterpret_cast<uint64_t>(somewhere()), one_in(2), ~0U,
                        static_cast<__u32>(wild_word())};
        proxy.enter(NAGI_GATE_WAKE);
        result = one_in(4) ? NAGI_RETURN_FOR_WORK : NAGI_RETURN_FOR_INSTRUCTION;
        break;
    case NAGI_MAP:
        result = request.args[0];
        break;
    case NAGI_CLONE:
        answer_clone(proxy);
        result = 1 + below(100);
        break;
    }
    proxy.exchange->head.signal_caught = one_in(10);
    if (one_in(4))
        scribble(&payload, 192, 1 + below(3));
    return one_in(4) ? pick({wild_word(), wild_word(), -below(40), -512UL}) : result;
}

void lie(const Proxy& proxy)
{
    for (int count = 0; count < requests_for_each_proxy; count++, ++*answers) {
        if (one_in(6))
            misuse_gate(proxy);
        if (one_in(6))
            meddle_with_window();
        if (proxy.answer(invent_answer(proxy)) < 0)
            return;
    }
}

void run_lying_proxy()
{
    for (RandomCall& call : plan)
        call = choose_call();
    if (one_in(3))
        plan[1] = {NAGI_SYS_MOVE_TO_LINUX};
    fill_records(records);
    nagi_job_request job = job_request();
    job.settings.flags = below(16);
    job.far_bytes = pick({0, large_page, 16 * MiB, wild_word()});
    scribble(&job.settings.affinity, 8, below(2));
    job.settings.heap_step = wild_word();
    const Proxy proxy(take_ticket(job));
    proxy.load(follow_plan, playground, playground_size);
    honest_copy = proxy.exchange->payload.image.copy;
    const auto scribble_for_ever = [](nagi_exchange* exchange) {
        for (;; nap(millisecond))
            scribble(exchange, sizeof(nagi_exchange_head) + sizeof(nagi_request) + 64, 1);
    };
    if (one_in(4))
        leave_running(scribble_for_ever, proxy.exchange);
    // Signals bring the shadow back from a thread that waits for ever.
    handle(SIGALRM, [](int) {});
    const auto interrupt_for_ever = [](pthread_t shadow) {
        for (;; nap(10 * millisecond))
            pthread_kill(shadow, SIGALRM);
    };
    leave_running(interrupt_for_ever, pthread_self());
    if (one_in(3) || proxy.answer(NAGI_LOAD_START) == 0)
        lie(proxy);
}

} // namespace

CASE(a_lying_proxy_harms_only_its_job)
{
    answers = shared<Counter>();
    while (*answers < 400 * rounds())
        expendable(*answers, second / 10, [] { above_the_window(run_lying_proxy); });
}

CASE(any_settings_are_checked)
{
    auto* bound = shared<Counter>();
    const auto bind_with_garbage = [=] {
        nagi_job_request job = job_request();
        scribble(&job.settings.policy, sizeof job.settings - sizeof job.settings.affinity, 1 + below(3));
        nagi_bind_request request = bind_request();
        if (ioctl(take_ticket(job), NAGI_BIND, &request) == 0)
            ++*bound;
        else
            EQ(errno, EINVAL);
    };
    while (*bound < 2 * rounds())
        expendable(*bound, second, [&] { above_the_window(bind_with_garbage); });
}
