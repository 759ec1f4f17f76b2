// Counts of instructions, which QEMU has only in a paced guest.
#include <algorithm>

#include "test/guest/arm64/readable.h"

namespace {

// It runs twice as many instructions, and a few.
void count_down(long from) { asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(from) : : "cc"); }

} // namespace

// An emulator adds the instructions of other CPUs that run meanwhile, so the least counts.
CASE(instructions_are_counted_exactly)
{
    allow_reading(true);
    const Readable instructions(PERF_COUNT_HW_INSTRUCTIONS);
    const auto least_for = [&](long turns) {
        long least = INT64_MAX;
        for (int round = 0; round < 20; round++) {
            const long before = instructions.count();
            count_down(turns);
            least = std::min(least, instructions.count() - before);
        }
        return least;
    };
    EQ(least_for(3000) - least_for(1000), 4000);
    allow_reading(false);
}
