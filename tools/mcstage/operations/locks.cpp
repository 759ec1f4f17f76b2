#include "tools/mcstage/operations/operations.h"

#include <sys/file.h>

namespace nagi::stage {
namespace {

LockOwner& locker_for(const Handle& handle, uint64_t owner, bool whole)
{
    auto& lockers = handle.node.opened->lockers;
    if (const auto found = lockers.find({owner, whole}); found != lockers.end())
        return found->second;
    // If the file has moved, all must go on locking the one that the first has locked.
    const std::string path =
        (lockers.empty() ? handle.node.opened->any() : lockers.begin()->second.file).path();
    Fd file(whole && !handle.writes ? -1 : open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (file.get() < 0)
        file = open_file(path, handle.writes ? O_WRONLY : O_RDONLY);
    return lockers.emplace(std::pair(owner, whole), LockOwner{std::move(file), &handle, false}).first->second;
}

// What a job writes under such a lock, another node may read as soon as it is free.
void set_exclusive(Tree& tree, LockOwner& locker, bool exclusive)
{
    tree.staging_stops += exclusive - std::exchange(locker.exclusive, exclusive);
}

} // namespace

bool set_lock(Tree& tree, const Handle& handle, uint64_t owner, struct flock lock, bool whole)
{
    Node& node = handle.node;
    if (lock.l_type == F_UNLCK && !node.opened->lockers.contains({owner, whole}))
        return true;
    // As after `exec 9>lock`, the file is there to be locked. HDF5, which locks what it creates, also reads.
    if (node.place == Place::Staged && node.opened->lockers.empty() && !(handle.writes && handle.reads) &&
        tree.attributes(node).st_size == 0)
        tree.move_now({&node});

    LockOwner& locker = locker_for(handle, owner, whole);
    const int operation = lock.l_type == F_UNLCK ? LOCK_UN : lock.l_type == F_RDLCK ? LOCK_SH : LOCK_EX;
    lock.l_pid = 0;
    if ((whole ? flock(locker.file.get(), operation | LOCK_NB)
               : fcntl(locker.file.get(), F_OFD_SETLK, &lock)) != 0) {
        if (errno != EAGAIN && errno != EACCES)
            refuse(errno);
        return false;
    }
    if (lock.l_type != F_RDLCK || whole)
        set_exclusive(tree, locker, lock.l_type == F_WRLCK && !node.is_local());
    return true;
}

struct flock test_lock(const Handle& handle, uint64_t owner, struct flock lock)
{
    lock.l_pid = 0;
    must(fcntl(locker_for(handle, owner, false).file.get(), F_OFD_GETLK, &lock), "test a lock on", "");
    lock.l_pid = 0;
    return lock;
}

void drop_locks(Tree& tree, Node& node, const std::function<bool(uint64_t, bool, const LockOwner&)>& chosen)
{
    auto& lockers = node.opened->lockers;
    for (auto at = lockers.begin(); at != lockers.end();)
        if (chosen(at->first.first, at->first.second, at->second)) {
            set_exclusive(tree, at->second, false);
            at = lockers.erase(at);
        } else {
            ++at;
        }
}

} // namespace nagi::stage
