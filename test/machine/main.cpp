// usage: machine [SCENARIO...]
//
// Prints TAP. NAGI_SEED is the first round's seed, and NAGI_ROUNDS multiplies the rounds.
// With NAGI_CARD=1 the machine is a card.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "test/machine/scenario.h"

extern "C" void __gcov_dump() __attribute__((weak));
extern "C" const char* __asan_default_options() { return "detect_leaks=0:malloc_context_size=2"; }

namespace sim {
namespace {

uint64_t round_number;

std::vector<const Scenario*>& scenarios()
{
    static std::vector<const Scenario*> all;
    return all;
}

uint64_t setting(const char* name, uint64_t usual)
{
    const char* const text = getenv(name);
    return text ? std::stoull(text) : usual;
}

void play(const Scenario& scenario)
{
    const uint64_t seed = setting("NAGI_SEED", 0), rounds = scenario.rounds * setting("NAGI_ROUNDS", 1);
    begin_round(seed);
    Shape shape = scenario.shape;
    shape.is_card |= setting("NAGI_CARD", 0) != 0;
    boot(shape);
    connect();
    const size_t free_at_boot = free_pages_of_partition();
    for (round_number = 1; round_number <= rounds; round_number++) {
        begin_round(seed * rounds + round_number);
        choose_features();
        scenario.body();
        clean_up_linux();
        EQ(free_pages_of_partition(), free_at_boot);
        for (unsigned core = 0; core < cores.size(); core++)
            EQ(record_of(core).job_memory.total, 0);
    }
    pass();
}

// The LWK's data starts anew only in a new process.
bool passes(const Scenario& scenario)
{
    fflush(stdout);
    const pid_t child = ::fork();
    if (child == 0)
        run_actors([&] { play(scenario); });
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

} // namespace

Scenario::Scenario(const char* title, void (*function)(), unsigned usual_rounds, Shape machine)
    : name(title), body(function), rounds(usual_rounds), shape(machine)
{
    scenarios().push_back(this);
}

void pass()
{
    running = nullptr;
    if (__gcov_dump)
        __gcov_dump();
    _exit(0);
}

void fail(const std::string& what)
{
    running = nullptr;
    printf("# in round %lu: %s\n", round_number, what.c_str());
    fflush(stdout);
    _exit(1);
}

void check_equal(long got, long wanted, const char* text, const char* file, int line)
{
    if (got != wanted)
        fail(std::string(basename(file)) + ":" + std::to_string(line) + ": " + text + " is " +
             std::to_string(got) + ", not " + std::to_string(wanted));
}

} // namespace sim

int main(int count, char** words)
{
    std::vector<const sim::Scenario*> chosen = count == 1 ? sim::scenarios() : decltype(chosen)();
    for (const char* name : std::span(words + 1, count - 1)) {
        const auto found = std::ranges::find(sim::scenarios(), name, &sim::Scenario::name);
        if (found == sim::scenarios().end()) {
            fprintf(stderr, "machine: there is no scenario named '%s'\n", name);
            return 2;
        }
        chosen.push_back(*found);
    }
    printf("1..%zu\n", chosen.size());
    int number = 0, failed = 0;
    for (const sim::Scenario* scenario : chosen) {
        const bool is_ok = sim::passes(*scenario);
        printf("%s %d - %s\n", is_ok ? "ok" : "not ok", ++number, scenario->name.c_str());
        failed += !is_ok;
    }
    return failed != 0;
}
