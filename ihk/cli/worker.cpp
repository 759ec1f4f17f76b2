#include "ihk/cli/worker.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "ihk/cli/command.h"
#include "ihk/lib/error.h"

namespace nagi::ihk {
namespace {

volatile sig_atomic_t asked_to_stop;
volatile sig_atomic_t worker;

void pass_on_request(int)
{
    asked_to_stop = 1;
    if (worker > 0)
        kill(worker, SIGTERM);
}

void handle_requests(void (*handler)(int))
{
    struct sigaction action {};
    action.sa_handler = handler;
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM})
        sigaction(number, &action, nullptr);
}

[[noreturn]] void be_worker(pid_t command, const std::function<void()>& work)
{
    setsid();
    std::signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != command)
        asked_to_stop = 1;
    std::exit(status_of(work));
}

} // namespace

void run_in_worker(const std::function<void()>& work)
{
    std::fflush(stdout);
    std::signal(SIGCHLD, SIG_DFL);
    handle_requests(pass_on_request);
    const pid_t command = getpid();
    const pid_t child = fork();
    check(child >= 0, "start", "a process");
    if (child == 0)
        be_worker(command, work);

    worker = child;
    if (asked_to_stop)
        pass_on_request(0);
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        check(errno == EINTR, "wait for", "a process");
    if (WIFSIGNALED(status))
        throw Error(EINTR, "killed half way by signal {}: mcstop+release.sh gives back what was taken",
                    WTERMSIG(status));
    std::exit(WEXITSTATUS(status));
}

void stop_if_asked()
{
    if (asked_to_stop)
        throw Error(EINTR, "interrupted");
}

void ignore_requests_to_stop() { handle_requests(SIG_IGN); }

Undo::~Undo()
{
    ignore_requests_to_stop();
    for (; !steps_.empty(); steps_.pop_back())
        status_of(steps_.back());
}

} // namespace nagi::ihk
