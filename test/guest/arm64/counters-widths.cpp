// What is arm64's own in the counters: their width, and reading them without a call.
#include "test/guest/arm64/readable.h"

namespace {

int fault_of_reading()
{
    return fault_of([](void*) { READ_REGISTER("pmccntr_el0"); });
}

} // namespace

CASE(a_program_reads_its_counters_only_if_the_administrator_allows_it)
{
    allow_reading(false);
    const Readable forbidden(PERF_COUNT_HW_CPU_CYCLES);
    EQ(forbidden.first->index, 0);
    EQ(fault_of_reading(), SIGILL);
    OK(close(forbidden.event));
    OK(munmap(const_cast<perf_event_mmap_page*>(forbidden.first), page));

    allow_reading(true);
    EXITS(spawn([] {
              pin(cpu_at(0));
              const Readable cycles(PERF_COUNT_HW_CPU_CYCLES, wants_64_bits), more(PERF_COUNT_HW_CPU_CYCLES);
              EQ(cycles.first->pmc_width, 64);
              for (const Readable* counter : {&cycles, &more, &cycles, &more}) {
                  const long before = counter->count();
                  call_spinner();
                  const long by_call = count_of(counter->event);
                  WITHIN(by_call, before + 1, counter->count());
                  nap();
              }
              // Linux leaves the right to the next task on the CPU.
              if (on_lwk())
                  join(start([] { EQ(fault_of_reading(), SIGILL); }));
          }),
          0);
    allow_reading(false);
}

// Before PMUv3p5 each but the first takes a pair.
CASE(long_and_short_counters_agree)
{
    perf_event_attr wish = hardware(PERF_COUNT_HW_CPU_CYCLES);
    wish.disabled = wish.exclude_kernel = 1;
    const int leader = open_hardware(wish);
    wish.disabled = 0;
    int members[3];
    for (int& member : members) {
        wish.config1 ^= wants_64_bits;
        member = OK(open_event(wish, 0, -1, leader));
    }
    OK(ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
    for (int round = 0; round < 3; round++) {
        burn(20 * millisecond);
        nap();
    }
    OK(ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
    AT_LEAST(count_of(leader), millisecond);
    for (const int member : members)
        WITHIN(count_of(member), count_of(leader) * 9 / 10, count_of(leader) * 11 / 10);
}

// The first has the cycle counter, which is always long.
ROLE(count_past_32_bits)
{
    perf_event_attr wish = hardware(PERF_COUNT_HW_CPU_CYCLES);
    const int whole = open_hardware(wish), narrow = OK(open_event(wish, 0, -1, whole));
    while (count_of(whole) < 1L << 32)
        burn(5 * second);
    WITHIN(count_of(narrow), count_of(whole) * 9 / 10, count_of(whole) * 11 / 10);
}
