// The recorder is a process of its own, so that it outlives a job that is killed. It runs on Linux's
// CPUs and reads counters from memory: the LWK's cores never notice it.
#include "mcexec/record/recorder.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <system_error>

#include "mcexec/record/origin.h"
#include "mcexec/record/record_file.h"
#include "mcexec/record/wait_report.h"

namespace nagi::record {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr int sample_interval_ms = 1000;

void check(bool done, const char* failure)
{
    if (!done)
        throw std::system_error(errno, std::generic_category(), failure);
}

// Whoever reads the job's pipes must not have to wait for us, and the ticket would keep the job alive.
void close_all_but(std::vector<int> kept)
{
    std::ranges::sort(kept);
    int first = 0;
    for (const int descriptor : kept) {
        if (descriptor > first)
            close_range(first, descriptor - 1, 0);
        first = std::max(first, descriptor + 1);
    }
    close_range(first, ~0U, 0);
}

// Runs `body` in a process that is no child of the caller's, for the program may wait for all of those.
// The go-between sends no SIGCHLD, which could stay pending for the program too.
template <class Body> void detach(Body body)
{
    const long go_between = syscall(SYS_clone, 0, nullptr, nullptr, nullptr, 0);
    check(go_between >= 0, "cannot start the recorder");
    if (go_between == 0) {
        // What ends the job, from a terminal or a scheduler, must not end its recorder.
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, nullptr);
        setsid();
        const pid_t recorder = fork();
        _exit(recorder == 0 ? body() : recorder < 0 ? errno : 0);
    }
    int status = 0;
    check(TEMP_FAILURE_RETRY(waitpid(go_between, &status, __WALL)) > 0, "cannot start the recorder");
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    check(errno == 0, "cannot start the recorder");
}

class Recorder {
public:
    Recorder(const RecordOptions& options, int ticket, Origin origin)
        : origin_(std::move(origin)), ticket_(ticket),
          work_(options.file.empty() ? arch::WorkEvents() : arch::work_events(arch::Model::own()))
    {
        if (!options.file.empty())
            file_.emplace(options.file);
        if (options.stats)
            waits_.emplace(ticket);
        watch_ = above_standard_streams(ioctl(ticket, NAGI_WATCH_JOB));
        check(watch_ >= 0, "cannot watch the job");
    }
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;
    ~Recorder() { close(watch_); }

    // The job's last process cannot finish its exit while the watch is open, so the record comes first.
    int run()
    {
        try {
            let_go();
            if (waits_)
                go_on_after([&] { waits_->start(); });
            origin_.user = user_name(origin_.uid);
            Record record = watch_job();
            record.work = work_.read();
            // The file first: a write to a pipe or a terminal can block.
            if (file_)
                go_on_after([&] { file_->append(to_json_line(record)); });
            if (waits_)
                write_all(STDERR_FILENO, to_summary(record) + waits_->finish());
            return 0;
        } catch (const std::exception& error) {
            complain(error);
            return 1;
        }
    }

private:
    static void complain(const std::exception& error)
    {
        write_all(STDERR_FILENO, std::string("mcexec: ") + error.what() + '\n');
    }

    void let_go() const
    {
        prctl(PR_SET_NAME, "mcexec-record");
        close(ticket_);
        std::vector<int> kept = work_.descriptors();
        kept.insert(kept.end(), {STDERR_FILENO, watch_, file_ ? file_->descriptor() : watch_,
                                 waits_ ? waits_->descriptor() : watch_});
        close_all_but(kept);
        check(chdir("/") == 0, "cannot leave the job's directory");
    }

    Record watch_job() const
    {
        Meter meter;
        for (nagi_job_usage usage{}; !usage.ended;) {
            pollfd end{watch_, POLLIN, 0};
            check(poll(&end, 1, sample_interval_ms) >= 0 || errno == EINTR, "cannot watch the job");
            check(ioctl(watch_, NAGI_READ_USAGE, &usage) == 0, "cannot read the job's usage");
            meter.sample(Seconds(std::chrono::steady_clock::now() - steady_start_).count(), usage);
        }
        return meter.finish(origin_, Seconds(start_.time_since_epoch()).count());
    }

    // The summary is wanted all the more if a step fails.
    template <class Step> static void go_on_after(Step step)
    {
        try {
            step();
        } catch (const std::system_error& error) {
            complain(error);
        }
    }

    Origin origin_;
    int ticket_;
    WorkCounters work_;
    int watch_ = -1;
    std::optional<RecordFile> file_;
    std::optional<WaitReport> waits_; // With --stats.
    std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
    std::chrono::steady_clock::time_point steady_start_ = std::chrono::steady_clock::now();
};

} // namespace
} // namespace nagi::record

void nagi::start_recorder(const RecordOptions& options, int ticket, const nagi_job_request& job,
                          std::span<char* const> command)
{
    if (options.file.empty() && !options.stats)
        return;
    record::Origin origin = record::find_origin(job.cores, command);
    if (job.device != 0)
        origin.card = job.device;
    record::Recorder recorder(options, ticket, std::move(origin));
    record::detach([&] { return recorder.run(); });
}
