// Reading and writing, and holding the job while the local disk is full.
#include "tools/mcstage/operations/operations.h"

namespace nagi::stage {
namespace {

bool is_full(int error) { return error == ENOSPC || error == EDQUOT; }

bool can_free_space(const Tree& tree)
{
    return tree.due.size() > tree.failures.size() ||
           (!tree.due.empty() &&
            tree.progress.failing_for() < std::chrono::duration<double>(tree.settings.patience));
}

// Holds the job while that can bring it within the capacity.
void await_room(Tree& tree, Node& node, uint64_t size)
{
    const auto is_over = [&] {
        return node.is_local() && tree.may_hold && tree.used + size > tree.settings.capacity;
    };
    if (is_over() && can_free_space(tree)) {
        tree.progress.set_held(true);
        const AtExit end([&] { tree.progress.set_held(false); });
        while (is_over() && can_free_space(tree))
            tree.wait();
    }
    if (is_over() && tree.used > tree.settings.capacity && !std::exchange(tree.warned_of_overflow, true))
        tree.progress.say("over capacity with no file that can be moved now, so the job goes on");
    while (node.urgent)
        tree.wait();
}

template <class Work> auto unlocked(Tree& tree, Work work)
{
    tree.mutex.unlock();
    const AtExit relock([&] { tree.mutex.lock(); });
    return work();
}

// Runs a call that may take space. A file for which the local disk is too small goes on in place.
template <class Call> size_t grow(Tree& tree, Node& node, uint64_t size, bool append, Call call)
{
    OpenFile& opened = *node.opened;
    for (;;) {
        await_room(tree, node, size);
        const bool is_local = node.is_local();
        if (append && !is_local && !opened.appender)
            opened.appender =
                std::make_shared<Fd>(open(opened.writer->path().c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
        const std::shared_ptr<Fd> file =
            append && !is_local && opened.appender->get() >= 0 ? opened.appender : opened.writer;
        tree.changed(node);
        ++opened.writes_under_way;
        Metadata meta = {};
        const ssize_t result = unlocked(tree, [&] {
            const ssize_t done = call(file->get());
            const int error = errno;
            if (is_local)
                fstat(file->get(), &meta);
            return done < 0 ? -error : done;
        });
        --opened.writes_under_way;
        ++node.version;
        tree.set_bytes(node, meta.st_blocks * 512);
        if (result >= 0) {
            if (!is_local)
                tree.progress.wrote_in_place(result);
            return result;
        }
        if (!is_full(static_cast<int>(-result)))
            refuse(static_cast<int>(-result));
        if (is_local && can_free_space(tree))
            tree.wait();
        else if (is_local && node.place == Place::Staged)
            tree.move_now({&node});
        else if (is_local || !tree.empty_trash())
            refuse(static_cast<int>(-result));
    }
}

} // namespace

size_t read_file(Tree& tree, const Handle& handle, std::span<char> buffer, uint64_t offset)
{
    const std::shared_ptr<Source> copy = handle.node.opened->copy;
    const std::shared_ptr<Fd> file = handle.node.opened->reader;
    if (!file)
        refuse(EBADF);
    return unlocked(tree,
                    [&] { return copy ? copy->read(buffer, offset) : read_at(*file, buffer, offset, ""); });
}

size_t write_file(Tree& tree, const Handle& handle, std::string_view bytes, uint64_t offset, bool append)
{
    size_t done = 0;
    try {
        while (done < bytes.size())
            done += grow(tree, handle.node, bytes.size() - done, append, [&](int file) {
                return pwrite(file, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
            });
    } catch (const std::system_error&) {
        if (done == 0)
            throw;
    }
    return done;
}

void allocate(Tree& tree, const Handle& handle, int mode, off_t offset, off_t size)
{
    grow(tree, handle.node, mode & FALLOC_FL_PUNCH_HOLE ? 0 : size, false,
         [&](int file) { return fallocate(file, mode, offset, size); });
}

// A staged file survives a restart if its bytes, its name and the journal do.
void sync_node(Tree& tree, Node& node)
{
    const std::shared_ptr<Fd> file = !node.opened          ? nullptr
                                     : node.opened->writer ? node.opened->writer
                                                           : node.opened->reader;
    std::vector<std::string> directories;
    if (node.is_directory() && !node.is_local())
        directories.push_back(tree.global_path(node));
    if (node.is_directory() || node.place == Place::Staged)
        directories.push_back(tree.local_path(node.is_directory() ? node : *node.names.back().parent));
    const bool is_staged = node.place == Place::Staged;
    unlocked(tree, [&] {
        if (file)
            must(fsync(file->get()), "write", "");
        if (is_staged)
            fsync(open_file(tree.local.journal(), O_RDONLY).get());
        for (const std::string& directory : directories)
            if (metadata_of(directory))
                sync_directory(directory);
    });
}

void flush(Tree& tree, const Handle& handle, uint64_t owner)
{
    Node& node = handle.node;
    const AtExit unlock([&] {
        drop_locks(tree, node,
                   [&](uint64_t holder, bool whole, const LockOwner&) { return !whole && holder == owner; });
    });
    // A network file system writes back, and reports its errors, at each close.
    if (handle.writes && !node.is_local())
        for (const std::shared_ptr<Fd>& file : std::array{node.opened->writer, node.opened->appender})
            if (file && file->get() >= 0)
                unlocked(tree, [&] { must(close(must(dup(file->get()), "close", "")), "close", ""); });
}

} // namespace nagi::stage
