#include "mcexec/record/wait_report.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <system_error>
#include <utility>

#include "ihk/abi/job.h"
#include "mcexec/record/record_file.h"

namespace nagi::record {
namespace {

void check(int error, const std::string& failure)
{
    if (error != 0)
        throw std::system_error(error, std::generic_category(), failure);
}

std::string find_program()
{
    const std::string path = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
                             "libexec/nagi/mcexec-waits";
    const int error = access(path.c_str(), X_OK) == 0 ? 0 : errno;
    check(error, "--stats needs " + path);
    return path;
}

} // namespace

WaitReport::WaitReport(int ticket)
    : program_(find_program()), descriptor_(above_standard_streams(ioctl(ticket, NAGI_WATCH_WAITS)))
{
    const int error = descriptor_ < 0 ? errno : 0;
    check(error, "cannot watch the job's waits");
}

WaitReport::~WaitReport() { close(descriptor_); }

// With no environment: the job's LD_PRELOAD is not for it, and DEBUGINFOD_URLS would have it download files.
void WaitReport::start()
{
    std::array<int, 2> ends{};
    const int error = pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno;
    check(error, "cannot start " + program_);
    const int report = above_standard_streams(ends[0]), its_output = above_standard_streams(ends[1]);
    const int samples = std::exchange(descriptor_, report);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, samples, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, its_output, STDOUT_FILENO);
    const std::array<char*, 2> arguments{program_.data(), nullptr};
    const int result =
        posix_spawn(nullptr, program_.c_str(), &actions, nullptr, arguments.data(), &arguments[1]);
    posix_spawn_file_actions_destroy(&actions);
    close(samples);
    close(its_output);
    check(result, "cannot start " + program_);
}

std::string WaitReport::finish() const
{
    std::string text;
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(descriptor_, block.data(), block.size()))) > 0;)
        text.append(block.data(), size);
    return text;
}

} // namespace nagi::record
