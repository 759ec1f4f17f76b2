// Repeats one operation in PROCESSES x THREADS workers, each on its own CPU. Every worker prints
// SAMPLES windows of COUNT operations.
#include "test/bench/programs/barrier.h"
#include "test/bench/programs/operations.h"
#include "test/bench/programs/window.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <err.h>
#include <string>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace {

using namespace bench;

struct Plan {
    unsigned processes;
    unsigned threads;
    unsigned samples;
    unsigned count;
    const OperationKind* kind;
    char** arguments;
};

void work(const Plan& plan, Barrier& barrier, unsigned process, unsigned thread)
{
    pin_to_allowed_cpu(process * plan.threads + thread);
    std::vector<Window> windows(plan.samples + 1);
    const auto operation = plan.kind->make({thread, plan.threads, plan.arguments});
    for (Window& window : windows) {
        const bool rehearses = &window == &windows.front();
        const unsigned count = rehearses ? operation->count_to_rehearse(plan.count) : plan.count;
        operation->prepare(count);
        barrier.wait();
        window.begin(rehearses ? Window::Rehearsal : Window::Measurement);
        operation->run(count);
        window.end();
        barrier.wait();
        operation->clean_up();
    }
    std::for_each(windows.begin() + 1, windows.end(),
                  [&](const Window& window) { window.print(plan.count); });
}

// The first thread pins itself last, because the others inherit its mask.
void run_process(const Plan& plan, Barrier& barrier, unsigned process)
{
    std::vector<std::jthread> others;
    for (unsigned thread = 1; thread < plan.threads; thread++)
        others.emplace_back([&, process, thread] { work(plan, barrier, process, thread); });
    work(plan, barrier, process, 0);
}

const OperationKind& find_kind(std::string_view name)
{
    std::string known;
    for (const auto family : {basic_operations, call_operations, process_operations}) {
        for (const OperationKind& kind : family) {
            if (kind.name == name)
                return kind;
            known.append(" ").append(kind.name);
        }
    }
    fprintf(stderr, "usage: measure PROCESSES THREADS SAMPLES COUNT OPERATION [ARGUMENT...]\noperations:%s\n",
            known.c_str());
    exit(2);
}

Plan parse_plan(int argc, char** argv)
{
    const OperationKind& kind = find_kind(argc > 5 ? argv[5] : "");
    return {parse_count(argv[1]),
            parse_count(argv[2]),
            parse_count(argv[3]),
            parse_count(argv[4]),
            &kind,
            argv + 6};
}

} // namespace

int main(int argc, char** argv)
{
    const Plan plan = parse_plan(argc, argv);
    Barrier& barrier = Barrier::shared_by(plan.processes * plan.threads);
    for (unsigned process = 1; process < plan.processes; process++) {
        const pid_t child = fork();
        require(child >= 0, "fork");
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            run_process(plan, barrier, process);
            return 0;
        }
    }
    run_process(plan, barrier, 0);
    for (int status; wait(&status) > 0;)
        if (status != 0)
            errx(1, "a worker ended with wait status %#x", status);
}
