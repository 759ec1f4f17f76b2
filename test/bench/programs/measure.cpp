// Repeats one operation in PROCESSES x THREADS workers, each on its own CPU. Every worker prints
// SAMPLES windows of COUNT operations. With --in-steps-of N they wait for one another after every N
// operations, and the plugin follows cache lines. With --linger MS each window stays open so much longer, and
// takes in what the other side of a link does late.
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
    unsigned step, linger_ms; // Or zero.
    std::atomic<pid_t>* pids; // Of all processes, and a zero. They share it.
};

using Windows = std::vector<Window>;

void run_freely(const Plan& plan, Barrier& barrier, Operation& operation, Windows& windows)
{
    mark<Mark::Work>();
    for (Window& window : windows) {
        const bool rehearses = &window == &windows.front();
        const unsigned count = rehearses ? operation.count_to_rehearse(plan.count) : plan.count;
        operation.prepare(count);
        barrier.wait();
        window.begin(rehearses ? Window::Rehearsal : Window::Measurement);
        operation.run(count);
        if (plan.linger_ms)
            spin_until([end = now_ns() + plan.linger_ms * millisecond] { return now_ns() >= end; });
        window.end();
        barrier.wait();
        operation.clean_up();
    }
}

// A host with few cores would run one worker's whole window before the next one's, and no line would move.
void run_in_steps(const Plan& plan, Barrier& barrier, Operation& operation, Windows& windows, bool leads)
{
    if (leads)
        mark<Mark::FollowLines>();
    for (Window& window : windows) {
        operation.prepare(plan.count);
        barrier.rest();
        window.begin(&window == &windows.front() ? Window::Rehearsal : Window::Measurement);
        for (unsigned done = 0; done < plan.count; done += plan.step) {
            barrier.rest();
            mark<Mark::Work>();
            operation.run(std::min(plan.step, plan.count - done));
        }
        barrier.rest();
        window.end();
        barrier.rest();
        operation.clean_up();
    }
    if (leads)
        mark<Mark::IgnoreLines>();
    mark<Mark::Work>();
}

void work(const Plan& plan, Barrier& barrier, unsigned process, unsigned thread)
{
    pin_to_allowed_cpu(process * plan.threads + thread);
    Windows windows(plan.samples + 1);
    plan.pids[process] = getpid();
    barrier.rest();
    const auto operation = plan.kind->make({thread, plan.threads, plan.arguments, plan.pids[process ^ 1]});
    barrier.rest();
    if (plan.step == 0)
        run_freely(plan, barrier, *operation, windows);
    else
        run_in_steps(plan, barrier, *operation, windows, process + thread == 0);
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
    for (const auto family :
         {basic_operations, call_operations, process_operations, node_operations, link_operations}) {
        for (const OperationKind& kind : family) {
            if (kind.name == name)
                return kind;
            known.append(" ").append(kind.name);
        }
    }
    fprintf(stderr,
            "usage: measure [--in-steps-of N | --linger MS] PROCESSES THREADS SAMPLES COUNT OPERATION "
            "[ARGUMENT...]\n"
            "operations:%s\n",
            known.c_str());
    exit(2);
}

Plan parse_plan(int argc, char** argv)
{
    const auto take_option = [&](std::string_view name) {
        if (argc < 3 || argv[1] != name)
            return 0U;
        argc -= 2;
        argv += 2;
        return parse_count(argv[0]);
    };
    const unsigned step = take_option("--in-steps-of");
    const unsigned linger_ms = step ? 0 : take_option("--linger");
    const OperationKind& kind = find_kind(argc > 5 ? argv[5] : "");
    const unsigned processes = parse_count(argv[1]);
    void* const pids = mmap(nullptr, (processes + size_t{1}) * sizeof(pid_t), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(pids != MAP_FAILED, "mmap");
    return {processes,
            parse_count(argv[2]),
            parse_count(argv[3]),
            parse_count(argv[4]),
            &kind,
            argv + 6,
            step,
            linger_ms,
            static_cast<std::atomic<pid_t>*>(pids)};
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
