#include "test/bench/programs/window.h"

#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <err.h>
#include <sched.h>
#include <unistd.h>

namespace bench {

uint64_t now_ns()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1'000'000'000ULL + now.tv_nsec;
}

void require(bool succeeded, const char* call)
{
    if (!succeeded)
        err(1, "%s", call);
}

unsigned parse_count(const char* text)
{
    const char* end = text + strlen(text);
    unsigned count = 0;
    if (std::from_chars(text, end, count).ptr != end || count == 0)
        errx(2, "'%s' is not a whole number above 0", text);
    return count;
}

void pin_to_allowed_cpu(unsigned index)
{
    cpu_set_t cpus;
    require(sched_getaffinity(0, sizeof cpus, &cpus) == 0, "sched_getaffinity");
    unsigned seen = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &cpus) && seen++ == index) {
            CPU_ZERO(&cpus);
            CPU_SET(cpu, &cpus);
            require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "sched_setaffinity");
            return;
        }
    }
    errx(1, "only %u CPUs are allowed, and each thread needs its own", seen);
}

// The counters enclose the clock, which encloses the marks. Only the vDSO runs between them.
void Window::begin(Kind kind)
{
    kind_ = kind;
    cpu_ = sched_getcpu();
    on_lwk_ = syscall(NAGI_SYS_CORE_COUNTERS, &before_, sizeof before_) > 0;
    start_ns_ = now_ns();
    if (kind_ == Measurement)
        mark<Mark::Begin>();
}

void Window::end()
{
    if (kind_ == Measurement)
        mark<Mark::End>();
    end_ns_ = now_ns();
    if (on_lwk_) {
        require(syscall(NAGI_SYS_CORE_COUNTERS, &after_, sizeof after_) > 0, "reading the LWK's counters");
        after_.syscalls--; // That very call.
    }
}

void Window::print(unsigned operations) const
{
    char counters[256] = "null";
    if (on_lwk_)
        snprintf(counters, sizeof counters,
                 R"({"syscalls":%llu,"forwarded":%llu,"faults":%llu,"interrupts":%llu,"shootdowns":%llu,)"
                 R"("trips":%llu,"doorbells":%llu})",
                 after_.syscalls - before_.syscalls, after_.forwarded - before_.forwarded,
                 after_.faults - before_.faults, after_.interrupts - before_.interrupts,
                 after_.shootdowns - before_.shootdowns, after_.trips - before_.trips,
                 after_.doorbells - before_.doorbells);
    dprintf(STDOUT_FILENO, "{\"cpu\":%d,\"operations\":%u,\"ns\":%" PRIu64 ",\"lwk\":%s}\n", cpu_, operations,
            end_ns_ - start_ns_, counters);
}

} // namespace bench
