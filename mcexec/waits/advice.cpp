#include "mcexec/waits/advice.h"

#include <fmt/core.h>

#include <cmath>

#include "common/size.h"

namespace nagi::waits {
namespace {

using std::string_view;

// Below this a transfer costs more for its trip than for its bytes.
constexpr double small_transfer = 32 << 10;

// A call that can block and takes longer than this has done so.
constexpr double blocked_seconds = 1e-3;

struct Rule {
    string_view calls; // With a blank on each side of each.
    string_view advice;
};

constexpr string_view transfers =
    " read write pread64 pwrite64 readv writev preadv pwritev preadv2 pwritev2 ";
constexpr string_view messages = " sendto recvfrom sendmsg recvmsg ";
constexpr string_view polls =
    " poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 wait4 waitid "
    "io_getevents io_pgetevents rt_sigtimedwait accept accept4 flock semop semtimedop ";

constexpr Rule rules[] = {
    {" fsync fdatasync sync syncfs sync_file_range msync ",
     "Linux waits for the disk. Sync once, at the end of a checkpoint."},
    {" open openat openat2 creat close ",
     "Open each file once and keep it open. Many small files are cheaper as one."},
    {" stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 ",
     "Look each name up once and keep the answer, and keep search paths short."},
    {" lseek ", "Give the offset to pread and pwrite, or keep track of it yourself."},
    {" mmap mprotect mremap shmat shmdt ",
     "Linux takes part when a file, shared or read-only memory is mapped. Map it once and keep it."},
    {" munmap brk madvise ", "Linux takes part in freeing a mapped file, or memory that a system call has "
                             "used. Use the buffer again, "
                             "or raise MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_."},
    {" clone clone3 fork vfork execve execveat ",
     "Linux starts a task for each thread and process. Start them once, and keep a pool."},
    {" futex futex_waitv futex_wait futex_wake ",
     "A futex in shared memory is Linux's. Between threads use private locks, and between ranks spin."},
    {" rt_sigaction ", "Set each handler once."},
};

bool is_among(const std::string& call, string_view calls)
{
    return calls.find(' ' + call + ' ') != calls.npos;
}

bool has_other_end(string_view file)
{
    return file.starts_with("pipe:") || file.starts_with("socket:") || file.starts_with("anon_inode:") ||
           file.starts_with("/dev/pts/") || file.starts_with("/dev/tty");
}

std::string advice_for_call(const Cost& cost)
{
    const bool is_message = is_among(cost.call, messages), is_poll = is_among(cost.call, polls);
    const bool is_transfer = is_message || is_among(cost.call, transfers);
    const bool can_block = is_poll || is_message || (is_transfer && has_other_end(cost.main_file()));
    if (can_block && cost.seconds / cost.count > blocked_seconds)
        return "It waits for another process or for data, as it would on Linux. Look at the other end.";
    if (is_poll)
        return "It comes back at once, and each time is a trip to Linux. Poll less often, or let it block.";
    if (const double bytes = cost.results / cost.count; is_transfer && bytes < small_transfer)
        return fmt::format("Each call moves only about {}. Move more at a time: use a larger buffer{}.",
                           format_size(std::round(bytes)),
                           cost.call.find("write") == string_view::npos ? ""
                                                                        : ", and do not flush each line");
    if (is_transfer)
        return "Linux needs this long for the data. Move it on a thread of its own, or try --parallel-io or "
               "mcstage.";
    for (const Rule& rule : rules) {
        if (is_among(cost.call, rule.calls))
            return std::string(rule.advice);
    }
    return "Each call is a trip to Linux. Make it less often, or keep its answer.";
}

} // namespace

std::string advice_for(const Cost& cost)
{
    switch (cost.cause) {
    case Cause::Call:
        return advice_for_call(cost);
    case Cause::FileFault:
        return "Linux lends the pages of files and shared memory as they are first touched. Keep the mapping "
               "and touch it in order before the main loop, or read the file into private memory.";
    case Cause::Loading:
        return "Start fewer programs, or link them statically or with fewer libraries.";
    case Cause::Signal:
        return "Each signal from outside the process is a trip to Linux. Use fewer, or a slower timer.";
    case Cause::Shortage:
        return "The job is near the end of its memory, or of its cgroup's limit. Ask for more.";
    case Cause::Watcher:
        return "The thread waits for the program's own handler. Have that supply more pages at a time.";
    case Cause::OtherFault:
        return "Linux had to let go of memory that a system call has used. Keep buffers for I/O apart.";
    }
    return "";
}

} // namespace nagi::waits
