#include "tools/mcstage/job/keeper.h"

#include "tools/mcstage/job/job.h"
#include "tools/mcstage/move/mover.h"
#include "tools/mcstage/view/view.h"

#include <array>
#include <cstring>
#include <future>

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace nagi::stage {
namespace {

using namespace std::chrono_literals;

// Runs `work` in a child, and returns once that has closed the descriptor that it is given, or has ended.
template <class Work> int fork_until_ready(Work work)
{
    std::array<int, 2> ends{};
    must(pipe2(ends.data(), O_CLOEXEC), "start", "the command");
    const Fd reader(ends[0]);
    Fd writer(ends[1]);
    const int child = must(fork(), "start", "the command");
    if (child == 0) {
        try {
            work(writer);
        } catch (const std::exception& error) {
            std::fprintf(stderr, "mcstage: %s\n", error.what());
        }
        _exit(125);
    }
    writer = Fd();
    char nothing = 0;
    must(read(reader.get(), &nothing, 1), "start", "the command");
    return child;
}

void become_command(const std::string& global, Launch launch)
{
    const std::string& program = launch.command.front();
    must(chdir(global.c_str()), "enter", global);
    for (const char* variable : {"PWD", "MCSTAGE_LOCAL", "MCSTAGE_GLOBAL"})
        setenv(variable, global.c_str(), 1);
    sigprocmask(SIG_SETMASK, &launch.signal_mask, nullptr);

    std::vector<char*> words(launch.command.size() + 1);
    for (size_t word = 0; word < launch.command.size(); ++word)
        words[word] = launch.command[word].data();
    execvp(program.c_str(), words.data());
    const int error = errno;
    fmt::print(stderr, "mcstage: cannot run '{}': {}\n", program, std::strerror(error));
    _exit(error == ENOENT ? 127 : 126);
}

// Never destroyed: the view's threads use it until the process exits.
class Keeper {
public:
    Keeper(const Workspace& local, Journal& journal, Progress& progress, const Launch& launch);
    [[noreturn]] void run();

private:
    // Always the same length, so that the final one needs no new space on a full disk.
    void write_state(std::string_view state, int number) const
    {
        write_at(file_, fmt::format("{:<8}{:>11}\n", state, number), 0, local_.job());
    }
    // False if no process of the job is left.
    bool reap();
    void pause(const timespec& time);
    // True if nothing is left to move.
    bool move_the_last(bool others_run);

    const Workspace& local_;
    const Settings& settings_;
    Progress& progress_;
    const std::chrono::duration<double> linger_;
    Fd file_;
    Fd store_;
    Fd view_root_; // keeps the view alive after the job, whose last closes would otherwise not be reported
    std::optional<View> view_;
    std::optional<Tree> tree_;
    std::optional<Mover> mover_;
    int command_ = 0;
    std::optional<Clock::time_point> ended_;
};

Keeper::Keeper(const Workspace& local, Journal& journal, Progress& progress, const Launch& launch)
    : local_(local), settings_(journal.settings()), progress_(progress), linger_(launch.linger),
      file_(open_file(local.job(), O_RDWR))
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "stage-keeper");
    if (!try_lock(file_))
        fail("lock", local.job());
    if (launch.with_view) {
        if (settings_.global_packing().any())
            store_ = use_store(settings_.global);
        tree_.emplace(local, journal, progress).used += launch.fetched;
        view_.emplace(local);
        view_root_ = open_file(local.view(), O_PATH);
    }
    write_state("starting", 0);
    command_ = fork_until_ready([&](Fd& ready) {
        if (view_)
            view_->enter(settings_.global);
        // With no keeper, nothing could find the job again.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        ready = Fd();
        become_command(settings_.global, launch);
    });
    write_state("running", command_);
    // Whoever reads the job's output should not have to wait for the keeper too.
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO})
        dup2(open_file("/dev/null", O_RDWR).get(), stream);
    if (view_) {
        // The job's own umask comes with each request.
        umask(0);
        mover_.emplace(*tree_);
        view_->serve(*tree_);
        // Only the job has it from now on, so no kill can leave a mount behind.
        local.unmount_view();
    }
}

bool Keeper::reap()
{
    for (int status = 0;;) {
        const int child = waitpid(-1, &status, WNOHANG);
        if (child <= 0)
            return child == 0;
        if (child == command_) {
            write_state("ended", status);
            ended_ = Clock::now();
        }
    }
}

void Keeper::pause(const timespec& time)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    for (const int signal : {SIGCHLD, signal_bandwidth(), signal_stop_holding()})
        sigaddset(&wanted, signal);
    siginfo_t info = {};
    const int signal = sigtimedwait(&wanted, &info, &time);
    if (!tree_)
        return;
    std::unique_lock lock(tree_->mutex);
    if (signal == signal_bandwidth())
        tree_->bandwidth = reinterpret_cast<uint64_t>(info.si_value.sival_ptr);
    // A job that has been asked to end must run to do so.
    if (signal == signal_stop_holding())
        tree_->may_hold = false;
    const uint64_t used = tree_->used;
    lock.unlock();
    progress_.show(used, settings_.capacity);
}

bool Keeper::move_the_last(bool others_run)
{
    Tree& tree = *tree_;
    std::unique_lock lock(tree.mutex);
    ++tree.staging_stops;
    // Linux reports the last closes a little late.
    for (const auto end = Clock::now() + 1s;
         !others_run && tree.staged > tree.due.size() && Clock::now() < end;)
        tree.done.wait_for(tree.mutex, 1ms);
    // What is still open goes on in place.
    Tree::for_each_below(tree.root, [&](Node& node) {
        node.urgent = node.urgent || (node.place == Place::Staged && node.turn == 0);
        tree.update_turn(node);
    });
    lock.unlock();
    const bool moved = mover_->drain().empty();
    lock.lock();
    tree.prune("", true);
    return moved;
}

void Keeper::run()
{
    const timespec long_pause{0, 250'000'000}, short_pause{0, 2'000'000};
    bool others_run = false;
    while ((others_run = reap()) && (!ended_ || Clock::now() - *ended_ < linger_))
        pause(long_pause);
    if (!view_)
        _exit(0);

    std::future<bool> moved = std::async(std::launch::async, [&] { return move_the_last(others_run); });
    while (moved.wait_for(100ms) != std::future_status::ready)
        pause(short_pause);
    if (moved.get() || progress_.has_moved_any())
        progress_.summarise(settings_.global);
    // Processes that are left keep their view, in which they now work in place.
    if (std::unique_lock lock(tree_->mutex); !others_run || tree_->staged > 0)
        _exit(0);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    file_ = Fd();
    while (reap())
        pause(long_pause);
    move_the_last(false);
    _exit(0);
}

} // namespace

void start_keeper(const Workspace& local, Journal& journal, Progress& progress, const Launch& launch)
{
    fork_until_ready([&](Fd& ready) {
        auto* const keeper = new Keeper(local, journal, progress, launch);
        ready = Fd();
        keeper->run();
    });
}

} // namespace nagi::stage
