// perf_event_open: samples, their ring, and their signals.
#include <poll.h>

#include "test/guest/behaviour/samples.h"

namespace {

void signal_on_overflow(int event)
{
    const f_owner_ex owner{F_OWNER_TID, gettid()};
    OK(fcntl(event, F_SETOWN_EX, &owner));
    OK(fcntl(event, F_SETSIG, SIGRTMIN));
    OK(fcntl(event, F_SETFL, O_ASYNC));
}

} // namespace

CASE(samples_name_the_thread_its_code_and_its_callers)
{
    const int event = OK(open_event(sampler(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN)));
    const Ring ring(event);
    while (ring.samples() < 100)
        call_spinner();
    OK(ioctl(event, PERF_EVENT_IOC_DISABLE, 0));
    long with_caller = 0;
    const long all = ring.each_sample([&](const uint64_t* words) {
        EQ(words[1], uint64_t(gettid()) << 32 | getpid());
        EQ(words[3], PERF_CONTEXT_USER);
        EQ(words[4], words[0]);
        with_caller += words[2] > 3 && is_in_spinner(words[0]) && is_in_spinner(words[5]);
    });
    WITHIN(with_caller, all * 2 / 3, all);
    WITHIN(all, 100, count_of(event) / clock_period + 1);
}

CASE(a_sample_has_registers_and_the_stack)
{
    perf_event_attr wish = sampler(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    wish.sample_regs_user = cpu::stack_and_instruction_in_samples;
    wish.sample_stack_user = 512;
    const volatile uint64_t mark = 0x6d61'726b'6d61'726b;
    const int event = OK(open_event(wish));
    const Ring ring(event);
    while (ring.samples() < 20)
        call_spinner();
    OK(ioctl(event, PERF_EVENT_IOC_DISABLE, 0));
    long marked = 0;
    ring.each_sample([&](const uint64_t* words) {
        const uint64_t offset = reinterpret_cast<uint64_t>(&mark) - words[1];
        marked += is_in_spinner(words[2]) && offset < words[3] && words[4 + offset / 8] == mark;
    });
    AT_LEAST(marked, 10);
}

CASE(a_sleeper_gives_no_samples)
{
    const int event = OK(open_event(sampler(PERF_SAMPLE_IP, PERF_COUNT_SW_CPU_CLOCK)));
    const Ring ring(event);
    nap(100 * clock_period);
    WITHIN(ring.samples(), 0, 20);
}

CASE(each_fault_is_sampled_with_its_address)
{
    constexpr long pages = 30;
    char* memory = map(pages * page, read_write, anonymous | MAP_NORESERVE);
    OK(madvise(memory, pages * page, MADV_NOHUGEPAGE));
    const int event = OK(open_event(sampler(PERF_SAMPLE_ADDR, PERF_COUNT_SW_PAGE_FAULTS, 1)));
    const Ring ring(event);
    touch(memory, pages * page);
    OK(ioctl(event, PERF_EVENT_IOC_DISABLE, 0));
    char* next = memory;
    ring.each_sample(
        [&](const uint64_t* words) { next += words[0] == reinterpret_cast<uint64_t>(next) ? page : 0; });
    EQ(next - memory, pages * page);
}

CASE(a_frequency_finds_its_period)
{
    perf_event_attr wish = sampler(PERF_SAMPLE_PERIOD, PERF_COUNT_SW_PAGE_FAULTS, 100);
    wish.freq = 1;
    constexpr long pages = 4000;
    char* memory = map(pages * page, read_write, anonymous | MAP_NORESERVE);
    OK(madvise(memory, pages * page, MADV_NOHUGEPAGE));
    const int event = OK(open_event(wish));
    const Ring ring(event);
    touch(memory, pages * page);
    OK(ioctl(event, PERF_EVENT_IOC_DISABLE, 0));
    WITHIN(ring.samples(), 1, pages / 4);
}

CASE(a_new_period_holds)
{
    const int event = OK(open_event(sampler(PERF_SAMPLE_IP, PERF_COUNT_SW_TASK_CLOCK, 1000 * second)));
    const Ring ring(event);
    burn(10 * clock_period);
    EQ(ring.samples(), 0);
    OK(ioctl(event, PERF_EVENT_IOC_PERIOD, &clock_period));
    while (ring.samples() < 10)
        call_spinner();
}

CASE(poll_tells_of_samples_and_of_the_end)
{
    const Pipe started;
    const pid_t child = spawn([&] {
        started.send();
        for (;;)
            call_spinner();
    });
    started.receive();
    perf_event_attr wish = sampler(PERF_SAMPLE_TID);
    wish.wakeup_events = 5;
    pollfd event{OK(open_event(wish, child)), POLLIN, 0};
    const Ring ring(event.fd);
    EQ(poll(&event, 1, -1), 1);
    EQ(event.revents, POLLIN);
    AT_LEAST(ring.each_sample([&](const uint64_t* words) { EQ(words[0] >> 32, child); }), 5);
    OK(kill(child, SIGKILL));
    DIES(child, SIGKILL);
    EQ(poll(&event, 1, -1), 1);
    CHECK(event.revents & POLLHUP);
}

CASE(overflows_raise_signals_up_to_a_limit)
{
    static Counter in_spinner, hang_ups;
    handle(SIGRTMIN, [](int, siginfo_t* info, void* context) {
        in_spinner += is_in_spinner(cpu::program_counter(context));
        hang_ups += info->si_code == POLL_HUP;
    });
    perf_event_attr wish = sampler(PERF_SAMPLE_IP, PERF_COUNT_SW_TASK_CLOCK, 5 * clock_period);
    wish.disabled = 1;
    const int event = OK(open_event(wish));
    const Ring ring(event);
    signal_on_overflow(event);
    OK(ioctl(event, PERF_EVENT_IOC_REFRESH, 10));
    while (hang_ups == 0)
        call_spinner();
    const long counted = count_of(event);
    burn(20 * clock_period);
    EQ(count_of(event), counted);
    EQ(ring.samples(), 10);
    AT_LEAST(in_spinner, 3);
}

CASE(an_overflow_can_trap)
{
    constexpr int trap_of_perf = 6;
    count_signal(SIGTRAP);
    perf_event_attr wish = sampler(0);
    wish.sigtrap = wish.remove_on_exec = 1;
    const int event = OK(open_event(wish));
    while (caught[SIGTRAP] < 3)
        call_spinner();
    OK(close(event));
    EQ(last_signal.si_code, trap_of_perf);
}

CASE(the_shortest_period_lets_a_program_get_on)
{
    OK(open_event(sampler(PERF_SAMPLE_IP, PERF_COUNT_SW_TASK_CLOCK, on_lwk() ? 1 : clock_period / 10)));
    spin_a_little();
}
