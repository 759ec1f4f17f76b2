#include "mcexec/supervisor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <vector>

#include "base/cpu_set.h"
#include "mcexec/include/nagi/pvas.h"

namespace nagi {
namespace {

void check(bool done)
{
    if (!done)
        throw Failure(fmt::format("--pvas: {}", std::strerror(errno)));
}

// Job control acts on the whole process group, and so needs no passing on.
sigset_t watched_signals()
{
    sigset_t signals;
    sigfillset(&signals);
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT})
        sigdelset(&signals, signal);
    return signals;
}

bool is_child(pid_t pid)
{
    siginfo_t unused;
    return pid > 0 && waitid(P_PID, pid, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

[[noreturn]] void die_of(int signal)
{
    prctl(PR_SET_DUMPABLE, 0); // The core file that matters is the copy's.
    std::signal(signal, SIG_DFL);
    raise(signal);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    _exit(128 + signal);
}

class Supervisor {
public:
    Supervisor(pvas_group& group, unsigned size, pid_t first, int ticket)
        : group_(group), size_(size), first_(first), ticket_(ticket)
    {
        sigemptyset(&received_);
    }

    [[noreturn]] void run()
    {
        const sigset_t watched = watched_signals();
        for (reap(); is_child(first_) || std::ranges::any_of(pids(), is_child); reap()) {
            siginfo_t info;
            if (sigwaitinfo(&watched, &info) < 0 || info.si_signo == SIGCHLD)
                continue;
            sigaddset(&received_, info.si_signo);
            if (info.si_code != SI_KERNEL) // A terminal's signal has reached them all.
                send_to_all(info.si_signo);
        }
        _exit(status_);
    }

private:
    // By rank. The copies can write to the list, so only a child of ours is ever acted on.
    std::vector<pid_t> pids() const
    {
        std::vector<pid_t> all(group_.pids, group_.pids + size_);
        all[0] = first_;
        return all;
    }

    void send_to_all(int signal) const
    {
        for (const pid_t pid : pids()) {
            if (is_child(pid))
                kill(pid, signal);
        }
    }

    // The first starts the others, so the list is complete only when it is gone.
    void end_all() const
    {
        for (unsigned rank = 0; rank < size_; rank++) {
            send_to_all(SIGKILL);
            if (const pid_t pid = pids()[rank]; is_child(pid))
                waitpid(pid, nullptr, 0);
        }
    }

    void reap()
    {
        int status = 0;
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
            const std::vector<pid_t> all = pids();
            if (const auto found = std::ranges::find(all, pid); found != all.end())
                note_end(found - all.begin(), pid, status);
        }
    }

    void note_end(unsigned rank, pid_t pid, int status)
    {
        if (WIFSIGNALED(status)) {
            end_all();
            if (!sigismember(&received_, WTERMSIG(status)))
                fmt::print(stderr, "mcexec: rank {} of {} (pid {}) ended the job: {}{}\n", rank, size_, pid,
                           strsignal(WTERMSIG(status)), WCOREDUMP(status) ? " (core dumped)" : "");
            die_of(WTERMSIG(status));
        }
        status_ = status_ != 0 ? status_ : WEXITSTATUS(status);
        if (rank == 0 && group_.pids[0] == 0) // It could not start them all, and has said why.
            end_all();
        __atomic_store_n(&group_.has_lost_one, 1, __ATOMIC_RELEASE);
        ioctl(ticket_, NAGI_SWEEP);
    }

    pvas_group& group_;
    unsigned size_;
    pid_t first_;
    int ticket_;
    sigset_t received_;
    int status_ = 0;
};

} // namespace

void fork_and_supervise(unsigned copies, const Job& job, StartRecord& start)
{
    const int file = memfd_create("pvas", 0);
    check(file >= 0 && ftruncate(file, sizeof(pvas_group)) == 0);
    void* const page = mmap(nullptr, sizeof(pvas_group), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    check(page != MAP_FAILED);
    pvas_group& group = *static_cast<pvas_group*>(page);
    group.size = copies;
    group.shares_cores = copies > CpuSet(job.granted.cores).count();
    start.group = file;
    start.supervisor = getpid();

    // If it were ignored, the children would leave no status.
    const auto on_child = std::signal(SIGCHLD, SIG_DFL);
    const pid_t first = fork();
    check(first >= 0);
    if (first != 0) {
        const sigset_t watched = watched_signals();
        sigprocmask(SIG_SETMASK, &watched, nullptr);
        Supervisor(group, copies, first, job.ticket.get()).run();
    }
    std::signal(SIGCHLD, on_child);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != static_cast<pid_t>(start.supervisor))
        raise(SIGKILL);
}

} // namespace nagi
