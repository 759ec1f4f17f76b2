// The vDSO of a card's programs. Linux's would read Linux's memory, and the wrong cycle counter.
#include <sys/syscall.h>
#include <sys/time.h>

#include <bit>

#include "arch/x86_64/proxy/system_call.h"
#include "arch/x86_64/timekeeping.h"
#include "base/card_clock.h"

namespace nagi {
namespace {

constexpr uint64_t microsecond = 1000, second = 1'000'000'000;
constexpr uint32_t own_selector = arch::cpu_number_selector | 3;

const nagi_clock_page& page() { return *reinterpret_cast<const nagi_clock_page*>(NAGI_CLOCK_PAGE); }

bool must_ask()
{
    uint32_t upper_half = 0;
    asm volatile("lar %1, %0" : "=r"(upper_half) : "r"(own_selector) : "cc");
    return (upper_half & arch::must_ask_for_time >> 32) != 0;
}

template <class First> long ask(long call, First first, void* second_argument = nullptr)
{
    return arch::system_call(call, std::bit_cast<long>(first), std::bit_cast<long>(second_argument), 0, 0, 0,
                             0);
}

uint64_t now(clockid_t id) { return card_clock::read(page(), id, arch::fenced_cycles); }

} // namespace

extern "C" int __vdso_clock_gettime(clockid_t id, timespec* to)
{
    if (!card_clock::has(id) || must_ask())
        return static_cast<int>(ask(SYS_clock_gettime, long{id}, to));
    const uint64_t time = now(id);
    *to = {static_cast<time_t>(time / second), static_cast<long>(time % second)};
    return 0;
}

extern "C" int __vdso_gettimeofday(timeval* to, struct timezone* zone)
{
    if (must_ask())
        return static_cast<int>(ask(SYS_gettimeofday, to, zone));
    if (to) {
        const uint64_t time = now(CLOCK_REALTIME);
        *to = {static_cast<time_t>(time / second), static_cast<suseconds_t>(time % second / microsecond)};
    }
    if (zone)
        *zone = {page().minutes_west, page().daylight_saving};
    return 0;
}

extern "C" time_t __vdso_time(time_t* to)
{
    if (must_ask())
        return ask(SYS_time, to);
    const auto time = static_cast<time_t>(now(CLOCK_REALTIME) / second);
    if (to)
        *to = time;
    return time;
}

extern "C" int __vdso_clock_getres(clockid_t id, timespec* to)
{
    if (!card_clock::has(id))
        return static_cast<int>(ask(SYS_clock_getres, long{id}, to));
    if (to)
        *to = {0, card_clock::is_coarse(id) ? page().coarse_resolution_ns : page().resolution_ns};
    return 0;
}

extern "C" long __vdso_getcpu(unsigned* cpu, unsigned* node)
{
    uint32_t number = 0;
    asm volatile("lsl %1, %0" : "=r"(number) : "r"(own_selector) : "cc");
    if (cpu)
        *cpu = number % (1U << arch::node_shift);
    if (node)
        *node = number >> arch::node_shift;
    return 0;
}

} // namespace nagi
