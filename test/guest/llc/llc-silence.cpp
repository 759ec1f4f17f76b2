// For the LWK. Each prints how often the two ranks' cores entered the kernel, once all is warm.
#include <algorithm>

#include "arch/this/relax.h"
#include "test/guest/llc/ranks.h"
#include "test/guest/probes/counters.h"

namespace {

long entries()
{
    const nagi_core_counters counts = core_counters();
    return counts.syscalls + counts.faults + counts.interrupts;
}

// The best of several tries, since Linux may take back a page of the program's text at any time.
template <class Round> void print_entries(Round round)
{
    long least = __LONG_MAX__;
    for (int attempt = 0, number = 0; attempt < 4; ++attempt) {
        const long first = entries(), before = entries();
        for (int count = 0; count < 10; ++count)
            round(++number);
        least = std::min(least, entries() - before - (before - first));
    }
    dprintf(1, "%ld\n", least);
}

template <class Body> void on_own_cores(Body body)
{
    const int cpus[2] = {cpu_at(0), cpu_at(1)};
    with_ranks(2, [&] {
        pin(cpus[me]);
        body();
    });
}

} // namespace

ROLE(entries_of_messages)
{
    on_own_cores([] {
        char* const buffer = map(256 * KiB);
        print_entries([&](int number) {
            const size_t size = number % 2 ? 8 : 256 * KiB;
            for (const int sender : {0, 1})
                WORKS(me == sender ? llc_send(llc, 1 - me, 0, buffer, size, nullptr)
                                   : llc_receive(llc, 1 - me, 0, 0, buffer, size, nullptr));
        });
    });
}

// The ranks spin on the data itself, so they get on only if it arrives before the wait.
ROLE(entries_of_overlap)
{
    on_own_cores([] {
        constexpr size_t words = 32 * KiB;
        auto *const out = reinterpret_cast<long*>(map(8 * words)), *const in = reinterpret_cast<long*>(
                                                                       map(8 * words));
        llc_transfer* transfers[2];
        llc_pattern* pattern = nullptr;
        WORKS(llc_declare_send(llc, 1 - me, 0, out, 8 * words, &transfers[0]));
        WORKS(llc_declare_receive(llc, 1 - me, 0, in, 8 * words, &transfers[1]));
        WORKS(llc_pattern_create(llc, transfers, 2, &pattern));
        print_entries([&](long number) {
            std::fill_n(out, words, number);
            WORKS(llc_pattern_start(llc, pattern));
            for (size_t word = 0; word < words; ++word)
                while (static_cast<volatile long*>(in)[word] != number)
                    nagi::arch::relax();
            WORKS(llc_pattern_wait(llc, pattern));
        });
    });
}
