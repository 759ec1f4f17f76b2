#include "test/machine/hardware/scheduler.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <random>
#include <utility>
#include <vector>

extern "C" void sim_switch(void** save, void* load);
extern "C" const char sim_start[];

// swapcontext() would make two system calls, and the address sanitizer would wipe the stack's shadow.
asm(R"(
.text
sim_switch:
    .irp name, rbx, rbp, r12, r13, r14, r15
    push %\name
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp name, r15, r14, r13, r12, rbp, rbx
    pop %\name
    .endr
    ret
sim_start:
    mov %rbx, %rdi
    call *%r12
)");

namespace sim {
namespace {

constexpr size_t fibre_size = 256 << 10;
constexpr Time step_time = 25, longest_backoff = 50 * microsecond, longest_round = 5000 * millisecond;

constexpr uint64_t most_steps = 20'000'000;

std::deque<Actor> all_actors;
std::vector<Actor*> living;
std::mt19937_64 generator;
Time clock, round_ends = never;

uint64_t steps = 0, longest_turn = 1, turn_left = 0, stall_one_in = 1;
std::array<uint32_t, 1 << 13> visits;

Time ready_at(const Actor& actor) { return std::max(actor.sleeps_until, actor.stalls_until); }

Actor& choose()
{
    Time earliest = never;
    for (const Actor* actor : living)
        earliest = std::min(earliest, ready_at(*actor));
    clock = std::max(clock, earliest);
    if (clock >= round_ends || steps > most_steps)
        fail("it hangs");
    Actor* chosen = nullptr;
    unsigned ready = 0;
    for (Actor* actor : living) {
        if (ready_at(*actor) <= clock && (++ready == 1 || one_in(ready)))
            chosen = actor;
    }
    return *chosen; // NOLINT(clang-analyzer-core.uninitialized.UndefReturn): the earliest is ready.
}

void end_turn()
{
    Actor& last = *std::exchange(running, &choose());
    turn_left = below(longest_turn);
    if (running != &last)
        switch_stacks(*last.fibre, *running->fibre);
}

void enter_fibre(void (*main)())
{
    __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr);
    main();
    fail("a fibre has returned");
}

void run_body()
{
    running->body();
    running->body = {};
    drain_stores();
    running->has_ended = true;
    std::erase(living, running);
    end_turn();
}

} // namespace

Fibre::Fibre()
    : bottom_(static_cast<std::byte*>(
          mmap(nullptr, fibre_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)))
{
    mprotect(bottom_, 4096, PROT_NONE);
}

void Fibre::prepare(void (*main)())
{
    struct Frame {
        uint64_t r15, r14, r13;
        void (*r12)(void (*)());
        uint64_t rbp;
        void (*rbx)();
        const char* return_address;
    };
    __asan_unpoison_memory_region(bottom_, fibre_size); // Its last user never returned.
    pointer_ = new (bottom_ + fibre_size - sizeof(Frame)) Frame{0, 0, 0, enter_fibre, 0, main, sim_start};
}

void Fibre::resume() { switch_stacks(*std::exchange(running->fibre, this), *this); }

void switch_stacks(Fibre& from, Fibre& to)
{
    void* fake_stack = nullptr;
    __sanitizer_start_switch_fiber(&fake_stack, to.bottom_, fibre_size);
    sim_switch(&from.pointer_, to.pointer_);
    __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

uint64_t stack_depth()
{
    return static_cast<std::byte*>(__builtin_frame_address(0)) - running->fibre->bottom_;
}

void run_actors(std::function<void()> body)
{
    Fibre host;
    running = &start_actor(std::move(body));
    switch_stacks(host, *running->fibre);
    __builtin_unreachable();
}

Actor& start_actor(std::function<void()> body)
{
    const auto spare = std::ranges::find_if(all_actors, &Actor::has_ended);
    Actor& actor = spare != all_actors.end() ? *spare : all_actors.emplace_back();
    actor.body = std::move(body);
    actor.has_ended = false;
    actor.own.prepare(run_body);
    living.push_back(&actor);
    return actor;
}

void begin_round(uint64_t seed)
{
    generator.seed(seed);
    round_ends = clock + longest_round;
    longest_turn = uint64_t{4} << below(8);
    stall_one_in = uint64_t{4} << below(6);
    steps = 0;
    visits = {};
    choose_store_delays();
}

uint64_t below(uint64_t limit) { return generator() % limit; }
Time now() { return clock; }

// The depth of the stack tells one caller of a shared function from another.
void step(const void* place)
{
    if (!running)
        return;
    clock += step_time;
    steps++;
    running->steps_since_spin++;
    const uint64_t offset = reinterpret_cast<uint64_t>(place) - reinterpret_cast<uint64_t>(sim_start);
    const uint64_t hash = (offset << 20 ^ stack_depth()) * 0x9e37'79b9'7f4a'7c15;
    if (std::has_single_bit(++visits[(hash >> 40) % visits.size()]) && one_in(stall_one_in))
        pass_time(below(microsecond << below(11)));
    else if (turn_left-- == 0)
        end_turn();
}

void hurry() { clock += 4 * step_time; }

void pass_time(Time span)
{
    running->stalls_until = clock + span;
    end_turn();
}

void spin()
{
    const bool goes_on = std::exchange(running->steps_since_spin, 0) < 32;
    running->backoff = goes_on ? std::min(2 * running->backoff + step_time, longest_backoff) : step_time;
    pass_time(running->backoff);
}

void sleep(Time until)
{
    drain_stores();
    if (!running->is_woken) {
        running->sleeps_until = until;
        end_turn();
    }
    running->sleeps_until = 0;
    running->is_woken = false;
}

void wake(Actor& actor)
{
    actor.is_woken = true;
    actor.sleeps_until = 0;
}

} // namespace sim
