// A scenario runs on a machine of its own, for many rounds with a seed each. Its body is a task of Linux's.
// After each round all the LWK's memory must be free again.
#pragma once

#include "test/machine/linux/process.h"

namespace sim {

struct Scenario {
    Scenario(const char* title, void (*function)(), unsigned usual_rounds, Shape machine = {});

    std::string name;
    void (*body)();
    unsigned rounds;
    Shape shape;
};

// Ends a scenario whose machine cannot go on.
[[noreturn]] void pass();

void check_equal(long got, long wanted, const char* text, const char* file, int line);

} // namespace sim

// SCENARIO(name, rounds [, shape])
#define SCENARIO(name, ...)                                                                                  \
    static void name();                                                                                      \
    static const sim::Scenario name##_scenario(#name, name, __VA_ARGS__);                                    \
    static void name()

#define EQ(got, wanted)                                                                                      \
    sim::check_equal(static_cast<long>(got), static_cast<long>(wanted), #got, __FILE__, __LINE__)
#define CHECK(...) sim::check_equal(static_cast<bool>(__VA_ARGS__), true, #__VA_ARGS__, __FILE__, __LINE__)
