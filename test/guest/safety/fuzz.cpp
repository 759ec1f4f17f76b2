// Seeded abuse of the kernel that runs this program. A child may die of it, and nothing else may.
#include "test/guest/safety/calls.h"
#include "test/guest/this/privilege.h"

#include <elf.h>
#include <ucontext.h>

namespace {

void check_random_call()
{
    const RandomCall call = choose_call();
    const long result = make_call(call);
    // The codes by which a kernel restarts a call must stay inside it. Linux's mmap can echo its address.
    if (result < -EHWPOISON && result > -4096 && static_cast<uint64_t>(result) != call.arguments[0])
        fail(HERE("make_call"), "call %ld gave %ld, which is no errno", call.number, result);
}

void prepare_playground()
{
    const rlimit modest = {96 * MiB, 96 * MiB};
    OK(setrlimit(RLIMIT_AS, &modest));
    OK(setrlimit(RLIMIT_FSIZE, &modest));
    fill_records(reinterpret_cast<uint64_t*>(map_at(reinterpret_cast<void*>(playground), playground_size)));
    // Waits end early, unless the calls have done away with this signal.
    handle(SIGRTMAX, [](int) {});
    timer_t timer;
    sigevent event = {{}, SIGRTMAX, SIGEV_SIGNAL};
    const itimerspec often = {as_timespec(10 * millisecond), as_timespec(10 * millisecond)};
    OK(timer_create(CLOCK_MONOTONIC, &event, &timer));
    OK(timer_settime(timer, 0, &often, nullptr));
}

// The parent's memory shares pages with every child's, and must come through unchanged.
template <class Body> void beside_a_witness(Body body)
{
    char* witness = map(MiB);
    fill(witness, MiB, 1);
    OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
    body();
    while (waitpid(-1, nullptr, __WALL) > 0) {
    }
    HOLDS(witness, MiB, 1);
    EXITS(spawn([&] { HOLDS(witness, MiB, 1); }), 0);
}

} // namespace

CASE(system_calls)
{
    OK(dup2(make_file("data", MiB, 0), scratch_file));
    auto* made = shared<Counter>();
    Counter unborn = 0;
    const auto abuse = [&](int) {
        // The calls can use up what the next thread needs to start.
        for (unborn--; unborn;)
            sched_yield();
        for (int i = 0; i < 200; i++, ++*made)
            check_random_call();
    };
    beside_a_witness([&] {
        while (*made < 600 * rounds())
            expendable(*made, second / 10, [&] {
                prepare_playground();
                unborn = 1 + below(2);
                in_threads(unborn, abuse);
            });
    });
}

CASE(signal_frames)
{
    auto* returns = shared<Counter>();
    const auto forge = [](int, siginfo_t*, void* frame) {
        auto* context = static_cast<ucontext_t*>(frame);
        if (one_in(2))
            scribble(cpu::vector_state(*context), cpu::vector_state_size, 1 + below(3));
        else
            scribble(context, cpu::general_state_size, 1);
    };
    beside_a_witness([&] {
        while (*returns < 60 * rounds())
            expendable(*returns, second / 10, [&] {
                handle(SIGUSR1, forge);
                for (int i = 0; i < 50; i++, cpu::check_is_in_user_mode()) {
                    ++*returns;
                    raise(SIGUSR1);
                }
            });
    });
}

CASE(program_headers)
{
    auto* tried = shared<Counter>();
    size_t size = 0;
    char* original = read_file("/bin/true", &size);
    const size_t headers =
        sizeof(Elf64_Ehdr) + reinterpret_cast<Elf64_Ehdr*>(original)->e_phnum * sizeof(Elf64_Phdr);
    beside_a_witness([&] {
        while (*tried < 3 * rounds())
            expendable(*tried, 2 * second, [&] {
                scribble(original, headers, 1 + below(6));
                unlink("mutant");
                const int file = OK(open("mutant", O_WRONLY | O_CREAT, 0755));
                OK(write(file, original, one_in(6) ? below(size) : size));
                OK(close(file));
                OK(dup2(OK(open("/dev/null", O_WRONLY)), 2));
                ++*tried;
                execl("mutant", "mutant", nullptr);
                WITHIN(errno, 1, EHWPOISON);
            });
    });
}
