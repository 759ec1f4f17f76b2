// Requests about open files: their contents and their locks.
#include "tools/mcstage/view/requests.h"

#include <thread>

#include <sys/file.h>

namespace nagi::stage::requests {
namespace {

using namespace std::chrono_literals;

Handle& handle_of(const Info* info) { return *reinterpret_cast<Handle*>(info->fh); }

void give_handle(Info* info, std::unique_ptr<Handle> handle)
{
    // Past the page cache a write is copied once less, and an append is not cut at a page's end. What is
    // open for reading too may be mapped, which needs that cache.
    info->direct_io = handle->past_cache = (info->flags & O_ACCMODE) == O_WRONLY && !(info->flags & O_DSYNC);
    info->noflush = info->direct_io && handle->node.is_local();
    info->fh = reinterpret_cast<uint64_t>(handle.release());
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

} // namespace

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

} // namespace nagi::stage::requests
