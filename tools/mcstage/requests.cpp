#include "tools/mcstage/requests.h"

#include "tools/mcstage/operations.h"

#include <csignal>
#include <fstream>
#include <thread>

#include <sys/file.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

namespace nagi::stage {
namespace {

using namespace std::chrono_literals;
using Request = fuse_req_t;
using Inode = fuse_ino_t;
using Info = fuse_file_info;
using Listing = std::vector<Listed>;

Tree* tree;
fuse_session* session;
thread_local pid_t caller;

// Linux lets no signal end a process whose request has been read. A fatal one shows as a pending SIGKILL.
bool caller_is_dying()
{
    std::ifstream status("/proc/" + std::to_string(caller) + "/status");
    uint64_t pending = 0;
    for (std::string word; status >> word;)
        if (word == "SigPnd:")
            return status >> std::hex >> pending && (pending >> (SIGKILL - 1) & 1);
    return false;
}

Node& node_of(Inode inode) { return inode == FUSE_ROOT_ID ? tree->root : *reinterpret_cast<Node*>(inode); }
Handle& handle_of(const Info* info) { return *reinterpret_cast<Handle*>(info->fh); }
Name name_of(Inode parent, const char* text) { return {&node_of(parent), text}; }

// Runs the work under the tree's mutex, and the reply without: the caller wakes, and will want the mutex.
template <class Work, class Reply> void answer(Request request, Work work, Reply reply)
{
    try {
        caller = fuse_req_ctx(request)->pid;
        std::unique_lock lock(tree->mutex);
        auto result = work();
        lock.unlock();
        reply(result);
    } catch (const std::system_error& error) {
        fuse_reply_err(request, errno_of(error));
    } catch (const std::exception& error) {
        tree->progress.say(error.what());
        fuse_reply_err(request, EIO);
    }
}

template <class Work> void answer(Request request, Work work)
{
    answer(
        request, [&] { return work(), 0; }, [&](int) { fuse_reply_err(request, 0); });
}

// Other nodes may change a global file at any time, so Linux must ask each time.
double seconds_valid(const Node& node)
{
    return node.is_local() || node.is_directory() || (node.opened && node.opened->copy) ? 1 : 0;
}

void forget_attributes(Inode inode) { fuse_lowlevel_notify_inval_inode(session, inode, -1, 0); }

// Each is a use of the node, until Linux forgets it.
fuse_entry_param entry_for(Node* node)
{
    fuse_entry_param entry = {};
    if (node) {
        const AtExit drop_if_unused([&] { tree->collect(*node); });
        entry.attr = tree->attributes(*node);
        entry.ino = reinterpret_cast<Inode>(node);
        entry.attr_timeout = entry.entry_timeout = seconds_valid(*node);
        ++node->uses;
    }
    return entry;
}

template <class Work> void answer_entry(Request request, Work work)
{
    answer(
        request, [&] { return entry_for(work()); },
        [&](const fuse_entry_param& entry) { fuse_reply_entry(request, &entry); });
}

template <class Work> void answer_attributes(Request request, Inode inode, Work work)
{
    answer(
        request,
        [&] { return work(), std::pair(tree->attributes(node_of(inode)), seconds_valid(node_of(inode))); },
        [&](const auto& result) { fuse_reply_attr(request, &result.first, result.second); });
}

template <class Work> void answer_bytes(Request request, size_t room, Work work)
{
    answer(request, work, [&](const std::string& bytes) {
        if (room == 0)
            fuse_reply_xattr(request, bytes.size());
        else if (bytes.size() > room)
            fuse_reply_err(request, ERANGE);
        else
            fuse_reply_buf(request, bytes.data(), bytes.size());
    });
}

void make(Request request, Inode parent, const char* text, mode_t mode, const char* target = "")
{
    answer_entry(request, [&] {
        return &make_node(*tree, name_of(parent, text), {mode, fuse_req_ctx(request)->umask}, target);
    });
}

void give_handle(Info* info, std::unique_ptr<Handle> handle)
{
    // Past the page cache a write is copied once less, and an append is not cut at a page's end. What is
    // open for reading too may be mapped, which needs that cache.
    info->direct_io = handle->past_cache = (info->flags & O_ACCMODE) == O_WRONLY && !(info->flags & O_DSYNC);
    info->noflush = info->direct_io && handle->node.is_local();
    info->fh = reinterpret_cast<uint64_t>(handle.release());
}

void on_init(void*, fuse_conn_info* connection)
{
    connection->want |= connection->capable & FUSE_CAP_DONT_MASK;
    connection->want &= ~FUSE_CAP_HANDLE_KILLPRIV;
}

void on_forget(Request request, Inode inode, uint64_t count)
{
    {
        const std::lock_guard lock(tree->mutex);
        node_of(inode).uses -= inode == FUSE_ROOT_ID ? 0 : count;
        tree->collect(node_of(inode));
    }
    fuse_reply_none(request);
}

void on_setattr(Request request, Inode inode, Facts* facts, int wanted, Info*)
{
    Change change;
    if (wanted & FUSE_SET_ATTR_MODE)
        change.mode = facts->st_mode;
    if (wanted & FUSE_SET_ATTR_UID)
        change.owner = facts->st_uid;
    if (wanted & FUSE_SET_ATTR_GID)
        change.group = facts->st_gid;
    if (wanted & FUSE_SET_ATTR_SIZE)
        change.size = facts->st_size;
    if (wanted & FUSE_SET_ATTR_ATIME)
        change.times[0] = wanted & FUSE_SET_ATTR_ATIME_NOW ? timespec{0, UTIME_NOW} : facts->st_atim;
    if (wanted & FUSE_SET_ATTR_MTIME)
        change.times[1] = wanted & FUSE_SET_ATTR_MTIME_NOW ? timespec{0, UTIME_NOW} : facts->st_mtim;
    answer_attributes(request, inode, [&] { change_node(*tree, node_of(inode), change); });
}

void on_create(Request request, Inode parent, const char* text, mode_t mode, Info* info)
{
    const auto work = [&] {
        give_handle(info, create_file(*tree, name_of(parent, text), {mode, fuse_req_ctx(request)->umask},
                                      info->flags));
        return entry_for(&handle_of(info).node);
    };
    answer(request, work, [&](const fuse_entry_param& entry) { fuse_reply_create(request, &entry, info); });
}

void on_open(Request request, Inode inode, Info* info)
{
    const auto work = [&] {
        give_handle(info, open_node(*tree, node_of(inode), info->flags));
        return node_of(inode).is_local();
    };
    answer(request, work, [&](bool is_local) {
        // Linux may still have the size from before the file arrived.
        if (!is_local)
            forget_attributes(inode);
        fuse_reply_open(request, info);
    });
}

void on_read(Request request, Inode, size_t size, off_t offset, Info* info)
{
    const auto buffer = std::make_unique_for_overwrite<char[]>(size);
    answer(
        request,
        [&] {
            return read_file(*tree, handle_of(info), {buffer.get(), size}, offset);
        },
        [&](size_t done) { fuse_reply_buf(request, buffer.get(), done); });
}

void on_write(Request request, Inode inode, const char* bytes, size_t size, off_t offset, Info* info)
{
    // Before 6.6, Linux leaves other handles' cached pages as they are when a write goes past the cache.
    const bool past_cache = handle_of(info).past_cache && !info->writepage;
    const auto work = [&] {
        const size_t done = write_file(*tree, handle_of(info), {bytes, size}, offset,
                                       (info->flags & O_APPEND) && !info->writepage);
        return std::pair(done, past_cache && node_of(inode).opened->readers > 0);
    };
    answer(request, work, [&](std::pair<size_t, bool> result) {
        if (result.second)
            fuse_lowlevel_notify_inval_inode(session, inode, offset, static_cast<off_t>(size));
        fuse_reply_write(request, result.first);
    });
}

void on_lseek(Request request, Inode inode, off_t offset, int whence, Info*)
{
    const auto work = [&] {
        Node& node = node_of(inode);
        if (node.place != Place::Packed)
            return must(lseek(node.opened->any().get(), offset, whence), "seek in", "");
        const off_t size = tree->attributes(node).st_size;
        if (offset >= size)
            refuse(ENXIO);
        return whence == SEEK_DATA ? offset : size;
    };
    answer(request, work, [&](off_t found) { fuse_reply_lseek(request, found); });
}

void on_opendir(Request request, Inode inode, Info* info)
{
    const auto work = [&] {
        must(access(tree->real_path(node_of(inode)).c_str(), R_OK), "list", "");
        return info->fh = reinterpret_cast<uint64_t>(new Listing);
    };
    answer(request, work, [&](uint64_t) { fuse_reply_open(request, info); });
}

void on_readdir(Request request, Inode inode, size_t room, off_t offset, Info* info)
{
    Listing& listing = *reinterpret_cast<Listing*>(info->fh);
    answer_bytes(request, room, [&] {
        if (offset == 0 || listing.empty())
            listing = list_directory(*tree, node_of(inode));
        std::string bytes(room, '\0');
        size_t used = 0;
        for (off_t next = offset; next < std::ssize(listing); ++next) {
            Facts facts = {};
            facts.st_ino = listing[next].inode;
            facts.st_mode = listing[next].type;
            const size_t size = fuse_add_direntry(request, &bytes[used], room - used,
                                                  listing[next].name.c_str(), &facts, next + 1);
            if (size > room - used)
                break;
            used += size;
        }
        return bytes.substr(0, used);
    });
}

void on_getxattr(Request request, Inode inode, const char* name, size_t room)
{
    // Linux asks before each write, and would ignore the answer on this mount.
    if (name == std::string_view("security.capability") || S_ISLNK(node_of(inode).type)) {
        fuse_reply_err(request, ENODATA);
        return;
    }
    answer(
        request, [&] { return attribute(reach(*tree, node_of(inode)), name); },
        [&](const std::optional<std::string>& value) {
            if (value)
                answer_bytes(request, room, [&] { return *value; });
            else
                fuse_reply_err(request, ENODATA);
        });
}

void on_listxattr(Request request, Inode inode, size_t room)
{
    answer_bytes(request, room, [&] {
        std::string names;
        if (!S_ISLNK(node_of(inode).type))
            for (const std::string& name : attribute_names(reach(*tree, node_of(inode))))
                names += name + '\0';
        return names;
    });
}

void on_setxattr(Request request, Inode inode, const char* name, const char* value, size_t size, int flags)
{
    answer(
        request,
        [&] { return set_attribute(*tree, node_of(inode), name, std::string_view(value, size), flags), 0; },
        [&](int) {
            // An ACL changes the mode.
            forget_attributes(inode);
            fuse_reply_err(request, 0);
        });
}

// Waiting is done by trying again, since a thread that slept in the real lock could not be interrupted.
void take_lock(Request request, Inode inode, Info* info, const struct flock& lock, bool whole, bool wait)
{
    // Linux reports late the close that frees a flock(), so the first refusals may be out of date.
    const Clock::time_point patience = Clock::now() + (whole ? 100ms : 0ms);
    int error = EAGAIN;
    for (auto pause = 500us;; pause = std::min(2 * pause, 50'000us)) {
        try {
            const std::lock_guard guard(tree->mutex);
            caller = fuse_req_ctx(request)->pid;
            error = set_lock(*tree, handle_of(info), info->lock_owner, lock, whole) ? 0 : EAGAIN;
        } catch (const std::exception& failure) {
            error = errno_of(failure);
        }
        if (error == EAGAIN && wait && fuse_req_interrupted(request))
            error = EINTR;
        if (error != EAGAIN || (!wait && Clock::now() >= patience))
            break;
        std::this_thread::sleep_for(pause);
    }
    // The last holder may have been another node.
    if (error == 0 && lock.l_type != F_UNLCK)
        fuse_lowlevel_notify_inval_inode(session, inode, 0, 0);
    fuse_reply_err(request, error);
}

void on_flock(Request request, Inode inode, Info* info, int operation)
{
    struct flock lock = {};
    lock.l_type = operation & LOCK_UN ? F_UNLCK : operation & LOCK_SH ? F_RDLCK : F_WRLCK;
    take_lock(request, inode, info, lock, true, !(operation & LOCK_NB));
}

void add_name_handlers(fuse_lowlevel_ops& on)
{
    on.lookup = [](Request request, Inode parent, const char* text) {
        answer_entry(request, [&] { return look_up(*tree, name_of(parent, text)); });
    };
    on.forget = on_forget;
    on.mkdir = [](Request request, Inode parent, const char* text, mode_t mode) {
        make(request, parent, text, mode | S_IFDIR);
    };
    on.mknod = [](Request request, Inode parent, const char* text, mode_t mode, dev_t) {
        if (S_ISCHR(mode) || S_ISBLK(mode))
            fuse_reply_err(request, EPERM);
        else
            make(request, parent, text, mode);
    };
    on.symlink = [](Request request, const char* target, Inode parent, const char* text) {
        make(request, parent, text, S_IFLNK, target);
    };
    on.readlink = [](Request request, Inode inode) {
        answer(
            request, [&] { return link_target(*tree, node_of(inode)); },
            [&](const std::string& target) { fuse_reply_readlink(request, target.c_str()); });
    };
    on.unlink = [](Request request, Inode parent, const char* text) {
        answer(request, [&] { remove_file(*tree, name_of(parent, text)); });
    };
    on.rmdir = [](Request request, Inode parent, const char* text) {
        answer(request, [&] { remove_directory(*tree, name_of(parent, text)); });
    };
    on.rename = [](Request request, Inode parent, const char* text, Inode new_parent, const char* new_text,
                   unsigned flags) {
        answer(request,
               [&] { rename_node(*tree, name_of(parent, text), name_of(new_parent, new_text), flags); });
    };
    on.link = [](Request request, Inode inode, Inode parent, const char* text) {
        answer_entry(request, [&] {
            return link_node(*tree, node_of(inode), name_of(parent, text)), &node_of(inode);
        });
    };
    on.opendir = on_opendir;
    on.readdir = on_readdir;
    on.releasedir = [](Request request, Inode, Info* info) {
        answer(request, [&] { delete reinterpret_cast<Listing*>(info->fh); });
    };
}

void add_content_handlers(fuse_lowlevel_ops& on)
{
    on.create = on_create;
    on.open = on_open;
    on.read = on_read;
    on.write = on_write;
    on.lseek = on_lseek;
    on.fallocate = [](Request request, Inode, int mode, off_t offset, off_t size, Info* info) {
        answer(request, [&] { allocate(*tree, handle_of(info), mode, offset, size); });
    };
    on.fsync = on.fsyncdir = [](Request request, Inode inode, int, Info*) {
        answer(request, [&] { sync_node(*tree, node_of(inode)); });
    };
    on.flush = [](Request request, Inode, Info* info) {
        answer(request, [&] { flush(*tree, handle_of(info), info->lock_owner); });
    };
    on.release = [](Request request, Inode, Info* info) {
        answer(request, [&] { release(*tree, std::unique_ptr<Handle>(&handle_of(info))); });
    };
    on.flock = on_flock;
    on.setlk = [](Request request, Inode inode, Info* info, struct flock* lock, int wait) {
        take_lock(request, inode, info, *lock, false, wait);
    };
    on.getlk = [](Request request, Inode, Info* info, struct flock* lock) {
        answer(
            request, [&] { return test_lock(handle_of(info), info->lock_owner, *lock); },
            [&](const struct flock& found) { fuse_reply_lock(request, &found); });
    };
}

void add_attribute_handlers(fuse_lowlevel_ops& on)
{
    on.getattr = [](Request request, Inode inode, Info*) { answer_attributes(request, inode, [] {}); };
    on.setattr = on_setattr;
    on.access = [](Request request, Inode inode, int mode) {
        answer(request, [&] { must(access(reach(*tree, node_of(inode)).c_str(), mode), "use", ""); });
    };
    on.getxattr = on_getxattr;
    on.listxattr = on_listxattr;
    on.setxattr = on_setxattr;
    on.removexattr = [](Request request, Inode inode, const char* name) {
        answer(request, [&] { set_attribute(*tree, node_of(inode), name, std::nullopt, 0); });
    };
    on.statfs = [](Request request, Inode) {
        struct statvfs facts = {};
        if (statvfs(tree->settings.global.c_str(), &facts) == 0)
            fuse_reply_statfs(request, &facts);
        else
            fuse_reply_err(request, errno);
    };
}

} // namespace

fuse_lowlevel_ops request_handlers()
{
    fuse_lowlevel_ops on = {};
    on.init = on_init;
    add_name_handlers(on);
    add_content_handlers(on);
    add_attribute_handlers(on);
    return on;
}

void handle_requests_with(Tree& served, fuse_session* its_session)
{
    tree = &served;
    session = its_session;
    tree->caller_is_dying = caller_is_dying;
}

} // namespace nagi::stage
