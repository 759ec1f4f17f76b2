// Cores and Linux's tasks are actors, which take turns on one thread of the host. An actor can lose its turn
// at each atomic operation and each access to a program's memory. The seed alone decides where.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace sim {

using Time = uint64_t; // Nanoseconds, which are also the cycles.
constexpr Time microsecond = 1000, millisecond = 1000 * microsecond, never = ~Time{0};

// Ends the scenario.
[[noreturn]] void fail(const std::string& what);

class Fibre;
void switch_stacks(Fibre& from, Fibre& to);

// A stack of the host's.
class Fibre {
public:
    Fibre();
    void prepare(void (*main)());
    void resume(); // In place of the running actor's.

private:
    friend void switch_stacks(Fibre& from, Fibre& to);
    friend uint64_t stack_depth();

    std::byte* bottom_;
    void* pointer_ = nullptr;
};

struct Actor {
    std::function<void()> body;
    Fibre own;
    Fibre* fibre = &own;
    void* core = nullptr; // Unless it is a task of Linux's.
    const void* watched = nullptr;
    Time sleeps_until = 0, stalls_until = 0;
    Time backoff = 0;
    uint64_t steps_since_spin = 0;
    bool is_woken = false, has_ended = false;
};

// Makes the body the first actor. It must end the process.
[[noreturn]] void run_actors(std::function<void()> body);
Actor& start_actor(std::function<void()> body);

inline Actor* running;

// Reseeds, and chooses how the actors take turns. A round that takes too long fails.
void begin_round(uint64_t seed);

uint64_t below(uint64_t limit);
inline bool one_in(uint64_t count) { return below(count) == 0; }
Time now();

// Here the others may run. Each place in the code is as likely to be held up as any other, however rare it
// is.
void step(const void* place = __builtin_return_address(0));

void hurry(); // Lets a step of a poll take longer, so that there are fewer.
void pass_time(Time span);
void spin();
template <class Condition> void spin_until(Condition holds)
{
    while (!holds())
        spin();
}

// Returns at that time, or once for each wake().
void sleep(Time until = never);
void wake(Actor& actor);

// Each actor's stores wait in a buffer, as on x86-64, so that a missing barrier shows (stores.cpp).
void drain_stores();
void choose_store_delays();

// A write to the address wakes the running actor. Null ends that.
void watch(const void* address);

} // namespace sim
