// One stretch of work, as the clock, the plugin and the LWK's own counters see it.
#pragma once

#include "arch/this/relax.h"
#include "ihk/abi/counters.h"
#include "test/bench/this/cpu.h"

#include <cstdint>

namespace bench {

constexpr uint64_t millisecond = 1'000'000;

uint64_t now_ns();

// Ends the program, naming the call and errno, unless the call succeeded.
void require(bool succeeded, const char* call);

// A whole number above 0, or the program ends.
unsigned parse_count(const char* text);

// The plugin counts by CPU, so a window must stay on one. `index` counts within the affinity mask.
void pin_to_allowed_cpu(unsigned index);

// It pauses, so that an emulator can turn to the CPU that is waited for.
template <class Condition> void spin_until(Condition holds)
{
    while (!holds())
        nagi::arch::relax();
}

// The CPUs of a paced guest take turns at each pause.
inline void rest_for_a_turn()
{
    mark<Mark::Rest>();
    nagi::arch::relax();
}

class Window {
public:
    // A rehearsal runs the same code, so that its pages are present, but the plugin does not see it.
    enum Kind { Rehearsal, Measurement };

    void begin(Kind kind);
    void end();

    // One line of JSON, in one write.
    void print(unsigned operations) const;

private:
    Kind kind_ = Rehearsal;
    bool on_lwk_ = false;
    int cpu_ = -1;
    uint64_t start_ns_ = 0;
    uint64_t end_ns_ = 0;
    nagi_core_counters before_{};
    nagi_core_counters after_{};
};

} // namespace bench
