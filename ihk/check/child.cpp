#include "ihk/check/child.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

#include "ihk/lib/error.h"
#include "ihk/lib/waiting.h"

namespace nagi::ihk {

Child::Child(const std::vector<std::string>& words) : output_(memfd_create("output", MFD_CLOEXEC))
{
    check(output_.get() >= 0, "keep the output of", words[0]);
    std::vector<char*> pointers(words.size() + 1);
    for (size_t index = 0; index < words.size(); index++)
        pointers[index] = const_cast<char*>(words[index].c_str());
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output_.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output_.get(), STDERR_FILENO);
    const int error = posix_spawn(&pid_, pointers[0], &actions, nullptr, pointers.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    check(error == 0, "run", words[0]);
}

Child::~Child()
{
    if (pid_ != 0 && kill(pid_, SIGKILL) == 0)
        waitpid(pid_, nullptr, 0);
}

bool Child::ends_within(unsigned seconds)
{
    if (pid_ != 0 && comes_true([this] { return waitpid(pid_, &status_, WNOHANG) == pid_; }, seconds))
        pid_ = 0;
    return pid_ == 0;
}

std::string Child::result(unsigned seconds)
{
    if (!ends_within(seconds))
        throw Error(ETIMEDOUT, "the program did not end within {} s", seconds);
    std::string said = read_text(fmt::format("/proc/self/fd/{}", output_.get())).value_or("");
    said.erase(said.find_last_not_of('\n') + 1);
    if (status_ != 0)
        throw Error(EIO, "the program ended with wait status {:#x}: {}", status_, said);
    return said;
}

} // namespace nagi::ihk
