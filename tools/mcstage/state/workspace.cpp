#include "tools/mcstage/state/workspace.h"

#include <array>
#include <chrono>
#include <thread>

#include <fmt/core.h>
#include <spawn.h>
#include <sys/mount.h>
#include <sys/wait.h>

namespace nagi::stage {

using namespace std::chrono_literals;

Workspace::Workspace(const fs::path& local) : root_(fs::canonical(local))
{
    if (mkdir(state().c_str(), 0700) != 0 && errno != EEXIST)
        fail("create", state());
    // The journal says where files go, so it must not be another user's word.
    struct stat meta = {};
    if (lstat(state().c_str(), &meta) != 0 || !S_ISDIR(meta.st_mode) || meta.st_uid != geteuid())
        throw std::runtime_error("'" + state() + "' is not a directory of yours");

    lock_ = open_file(join(state(), "lock"), O_RDWR | O_CREAT);
    // A killed mcstage keeps its lock until its last write has returned.
    const auto deadline = std::chrono::steady_clock::now() + 2s;
    while (!try_lock(lock_)) {
        if (std::chrono::steady_clock::now() > deadline)
            throw std::runtime_error("another mcstage (process " +
                                     std::to_string(lock_holder(lock_).value_or(0)) + ") is using '" + root_ +
                                     "'");
        std::this_thread::sleep_for(20ms);
    }
}

std::string Workspace::fetched(const Metadata& meta) const
{
    return fmt::format("{}/input.{}.{}.{}.{}.{}", state(), meta.st_dev, meta.st_ino, meta.st_size,
                       nanoseconds(meta.st_mtim), nanoseconds(meta.st_ctim));
}

void Workspace::for_each(const std::function<void(const std::string&, const Metadata&)>& visit) const
{
    for (fs::recursive_directory_iterator at(root_, fs::directory_options::skip_permission_denied), end;
         at != end; ++at)
        if (at->path() == state())
            at.disable_recursion_pending();
        else if (const std::optional<Metadata> meta = metadata_of(at->path()))
            visit(at->path().lexically_relative(root_), *meta);
}

void Workspace::unmount_view() const
{
    std::string path = view();
    // Only a mount point is busy, and rmdir() asks nothing of a view that has died.
    if (rmdir(path.c_str()) == 0 || errno != EBUSY)
        return;
    if (umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) != 0) {
        std::string program = "fusermount3", options = "-uz";
        const std::array<char*, 4> words{program.data(), options.data(), path.data()};
        if (int helper = 0; posix_spawnp(&helper, words[0], nullptr, nullptr, words.data(), environ) == 0)
            waitpid(helper, nullptr, 0);
    }
    must(rmdir(path.c_str()), "unmount", path);
}

void Workspace::remove_state() const
{
    // Through a view that was still mounted, the removal would reach the global directory.
    unmount_view();
    // The journal goes first: a run without one is over, whatever else remains.
    fs::remove(journal());
    fs::remove_all(state());
}

} // namespace nagi::stage
