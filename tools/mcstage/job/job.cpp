#include "tools/mcstage/job/job.h"

#include <array>
#include <map>
#include <sstream>

namespace nagi::stage {
namespace {

using namespace std::chrono_literals;

std::string read_start(const Fd& file)
{
    std::array<char, 256> text{};
    const ssize_t size = pread(file.get(), text.data(), text.size(), 0);
    return {text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

// Parents come before their children. A process group would not do: mpirun gives each rank its own.
std::vector<int> descendants_of(std::optional<int> ancestor)
{
    if (ancestor.value_or(0) <= 0)
        return {};
    std::multimap<int, int> children;
    for (const fs::directory_entry& process : fs::directory_iterator("/proc")) {
        const int pid = std::atoi(process.path().filename().c_str());
        if (pid <= 0)
            continue;
        // "PID (NAME) STATE PARENT ...", where NAME may hold anything.
        const std::string stat =
            read_start(Fd(open((process.path() / "stat").c_str(), O_RDONLY | O_CLOEXEC)));
        if (const size_t name_end = stat.rfind(')');
            name_end != std::string::npos && name_end + 4 < stat.size())
            children.emplace(std::atoi(&stat[name_end + 4]), pid);
    }
    std::vector<int> family{*ancestor};
    for (size_t next = 0; next < family.size(); ++next)
        while (const auto child = children.extract(family[next]))
            family.push_back(child.mapped());
    family.erase(family.begin());
    return family;
}

std::optional<int> read_state(const Fd& file, std::string_view wanted)
{
    std::istringstream in(read_start(file));
    std::string state;
    int number = 0;
    return in >> state >> number && state == wanted ? std::optional(number) : std::nullopt;
}

} // namespace

Job::Job(const Workspace& local) : file_(open_file(local.job(), O_RDWR | O_CREAT))
{
    sigemptyset(&handled_);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
        // What nohup has set aside stays so.
        struct sigaction action = {};
        if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&handled_, signal);
    }
    sigaddset(&handled_, SIGCHLD);
    // A closed log and a file size limit show in return values.
    sigset_t blocked = handled_;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &callers_mask_);
}

Job::~Job()
{
    // What is left to do is safe to kill.
    for (const int signal : {SIGUSR1, SIGUSR2})
        sigdelset(&handled_, signal);
    for (const timespec now{}; sigtimedwait(&handled_, nullptr, &now) > 0;)
        ;
    sigprocmask(SIG_UNBLOCK, &handled_, nullptr);
}

bool Job::has_begun() const { return metadata_of(file_).st_size > 0; }

std::optional<int> Job::wait_status() const { return read_state(file_, "ended"); }

void Job::tell_keeper(int signal, uint64_t value) const
{
    if (const std::optional<int> keeper = lock_holder(file_); keeper > 0)
        sigqueue(*keeper, signal, {.sival_ptr = reinterpret_cast<void*>(value)});
}

bool Job::await(Progress& progress) const
{
    std::optional<Clock::time_point> asked_to_end;
    while (is_running()) {
        siginfo_t info = {};
        const timespec pause{0, 100'000'000};
        const int signal = sigtimedwait(&handled_, &info, &pause);
        if (signal == SIGUSR1 || signal == SIGUSR2) {
            if (const std::optional<int> command = read_state(file_, "running"); command > 0)
                kill(*command, signal);
        } else if (signal > 0 && signal != SIGCHLD && !asked_to_end) {
            asked_to_end = Clock::now();
            tell_keeper(signal_stop_holding(), 0);
            // The terminal sends its keys' signals to the job as well.
            if (info.si_code != SI_KERNEL || signal == SIGHUP)
                for (const int pid : descendants_of(lock_holder(file_)))
                    kill(pid, signal);
            progress.say("asked to end: moving what the command has written (signal again to stop at once)");
        } else if (signal > 0 && signal != SIGCHLD && Clock::now() - *asked_to_end > 1s) {
            // Sooner, it is the same request again: one often comes to the process and to its group.
            tell_keeper(SIGKILL, 0);
            return false;
        }
    }
    return true;
}

} // namespace nagi::stage
