// Opening, reading and writing, and the choice between staging a file and writing it in place.
#include "tools/mcstage/operations.h"

#include <algorithm>

#include <sys/xattr.h>

namespace nagi::stage {
namespace {

bool is_full(int error) { return error == ENOSPC || error == EDQUOT; }

// A program that truncates a file, or insists on a new one, means to write all of it. One that opens
// whatever is there may be sharing it with other nodes, as logs, databases and MPI-IO do.
bool may_stage(const Tree& tree, const Name& name, int flags)
{
    return tree.staging_stops == 0 && (((flags & (O_TRUNC | O_EXCL)) && !(flags & O_APPEND)) ||
                                       matches_any(Tree::path_of(name), tree.settings.privates));
}

std::unique_ptr<Handle> add_handle(Tree& tree, Node& node, Fd fd, int flags)
{
    const bool reads = (flags & O_ACCMODE) != O_WRONLY, writes = (flags & O_ACCMODE) != O_RDONLY;
    if (!node.opened)
        node.opened = std::make_unique<Opened>();
    Opened& opened = *node.opened;
    const auto file = std::make_shared<Fd>(std::move(fd));
    if (reads) {
        opened.reader = file;
        ++opened.readers;
    }
    if (writes) {
        opened.writer = file;
        opened.copy.reset();
        ++opened.writers;
        ++node.version;
        node.written_here = true;
        tree.update_turn(node);
    }
    return std::make_unique<Handle>(Handle{node, reads, writes});
}

// With the mode, the ACL and the group that the global directory would have given it.
Fd create_local(Tree& tree, const Name& name, NewMode mode, bool excluded)
{
    const std::string directory = tree.real_path(*name.parent), path = tree.local_path(name);
    if (!excluded)
        must(access(directory.c_str(), W_OK | X_OK), "write to", directory);
    const std::optional<std::string> acl = attribute(directory, default_acl);
    const Facts parent = facts_of(directory).value_or(Facts{});
    const gid_t group = parent.st_mode & S_ISGID ? parent.st_gid : getegid();
    tree.make_local(*name.parent);
    Fd file = open_file(path, O_RDWR | O_CREAT | O_EXCL, mode.mode & ~mode.mask);
    const int fd = file.get();
    if (tree.local_has_acl) {
        fremovexattr(fd, access_acl);
        fchmod(fd, mode.mode & ~mode.mask);
    }
    const bool alike = (facts_of(file).st_gid == group || fchown(fd, -1, group) == 0) &&
                       (!acl || (fsetxattr(fd, access_acl, acl->data(), acl->size(), 0) == 0 &&
                                 fchmod(fd, mode.mode & (facts_of(file).st_mode | ~ACCESSPERMS)) == 0));
    if (!alike && !excluded) {
        unlink(path.c_str());
        refuse(ENOTSUP);
    }
    return file;
}

// Puts an empty local file in the place of a global one that is being truncated. The old contents stay
// until the new ones have arrived. Returns nothing where a new inode could be told from the old.
std::optional<Fd> stage_anew(Tree& tree, Node& node, int flags)
{
    const Name name = node.names.back();
    const bool excluded = tree.is_excluded(name);
    if (!(excluded || may_stage(tree, name, flags)) ||
        (node.opened && (node.opened->writers > 0 || !node.opened->lockers.empty())))
        return std::nullopt;
    const std::string path = tree.real_path(node), draft = join(tree.local.state(), "new");
    try {
        Source old(path);
        const std::vector<std::string> attributes = attribute_names(path);
        const auto is_foreign_acl = [](const std::string& text) {
            return text.starts_with("system.") && text != access_acl;
        };
        // An empty one may be a lock, or may have been made for its striping.
        if (!excluded && (old.facts.st_nlink != 1 || old.facts.st_size == 0 ||
                          old.facts.st_uid != geteuid() || (old.facts.st_mode & (S_ISUID | S_ISGID)) ||
                          std::any_of(attributes.begin(), attributes.end(), is_foreign_acl) ||
                          access(path.c_str(), W_OK) != 0 || access(parent_of(path).c_str(), W_OK) != 0))
            return std::nullopt;
        const Stamp version(old.facts);
        unlink(draft.c_str());
        Fd file = open_file(draft, O_RDWR | O_CREAT | O_EXCL);
        old.facts.st_mtim = {0, UTIME_NOW};
        old.give_attributes(file, draft);
        if (facts_of(file).st_gid != old.facts.st_gid ||
            attribute_names(draft).size() < old.attributes.size())
            return std::nullopt;
        tree.make_local(*name.parent);
        if (!excluded)
            tree.journal.supersede({version});
        must(rename(draft.c_str(), tree.local_path(name).c_str()), "create", tree.local_path(name));
        for (const Name& stale : std::vector(node.names))
            if (stale != name)
                tree.detach(stale);
        tree.identify(node, std::nullopt);
        tree.set_place(node, excluded ? Place::Resident : Place::Staged);
        return file;
    } catch (const std::system_error&) {
        return std::nullopt;
    }
}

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
    Opened& opened = *node.opened;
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
        Facts facts = {};
        const ssize_t result = unlocked(tree, [&] {
            const ssize_t done = call(file->get());
            const int error = errno;
            if (is_local)
                fstat(file->get(), &facts);
            return done < 0 ? -error : done;
        });
        --opened.writes_under_way;
        ++node.version;
        tree.set_bytes(node, facts.st_blocks * 512);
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
            tree.settle({&node});
        else if (is_local || !tree.empty_trash())
            refuse(static_cast<int>(-result));
    }
}

} // namespace

std::unique_ptr<Handle> create_file(Tree& tree, const Name& name, NewMode mode, int flags)
{
    const bool excluded = admit(tree, name);
    if (excluded || may_stage(tree, name, flags))
        try {
            Fd file = create_local(tree, name, mode, excluded);
            tree.detach(name);
            Node& node = tree.add_local(name, facts_of(file));
            std::unique_ptr<Handle> handle = add_handle(tree, node, std::move(file), flags);
            node.exclusive = flags & O_EXCL;
            tree.changed(node);
            tree.touch(*name.parent, true);
            return handle;
        } catch (const std::system_error&) {
            // The global directory has the last word.
            if (excluded)
                throw;
        }
    const std::string path = tree.global_path(name);
    Fd file = open_file(path, (flags & (O_ACCMODE | O_EXCL | O_TRUNC)) | O_CREAT | O_NOFOLLOW,
                        attribute(parent_of(path), default_acl) ? mode.mode : mode.mode & ~mode.mask);
    tree.touch(*name.parent, false);
    Node* const node = tree.find(name);
    if (!node || node->identity.second != facts_of(file).st_ino)
        refuse(ESTALE);
    return add_handle(tree, *node, std::move(file), flags);
}

std::unique_ptr<Handle> open_node(Tree& tree, Node& node, int flags)
{
    const bool changes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);
    if ((flags & O_TRUNC) && !node.is_local() && !node.names.empty()) {
        note_overwriting(tree, node);
        if (std::optional<Fd> file = stage_anew(tree, node, flags)) {
            // Those who have it open see the truncation too.
            std::unique_ptr<Handle> handle = add_handle(tree, node, std::move(*file), flags);
            node.opened->reader = handle->writes ? node.opened->writer : node.opened->reader;
            node.opened->copy.reset();
            return handle;
        }
    }
    if (changes && (node.place == Place::Packed || tree.staging_stops > 0))
        tree.make_plain(node);

    const bool by_name = !node.names.empty() || !node.file();
    const std::string path = by_name ? tree.real_path(node) : node.file()->path();
    // It still has its global name, until its successor arrives.
    if (!by_name && changes && !node.is_local() && tree.journal.is_superseded(facts_of(*node.file())))
        refuse(ESTALE);
    Fd file(open(path.c_str(),
                 (flags & (O_ACCMODE | O_TRUNC)) | O_CLOEXEC | O_NONBLOCK | (by_name ? O_NOFOLLOW : 0)));
    // Someone else has replaced it. On this error Linux looks the name up again.
    if (file.get() < 0)
        refuse(errno == ENOENT || errno == ELOOP ? ESTALE : errno);
    const Facts facts = facts_of(file);
    if (by_name && !node.is_local() && facts.st_ino != node.identity.second)
        refuse(ESTALE);
    if (flags & O_TRUNC) {
        node.written_here = true;
        tree.set_bytes(node, 0);
        tree.changed(node);
    }

    std::shared_ptr<Source> copy;
    if (node.place == Place::Packed)
        copy = node.opened ? node.opened->copy : std::make_shared<Source>(path, true);
    else if (!changes && !node.is_local() && !node.written_here &&
             access(tree.local.fetched(facts).c_str(), R_OK) == 0)
        copy = std::make_shared<Source>(tree.local.fetched(facts));
    std::unique_ptr<Handle> handle = add_handle(tree, node, std::move(file), flags);
    node.opened->copy = copy;
    return handle;
}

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
            if (facts_of(directory))
                sync_directory(directory);
    });
}

void flush(Tree& tree, const Handle& handle, uint64_t owner)
{
    Node& node = handle.node;
    const AtExit unlock([&] {
        drop_locks(tree, node,
                   [&](uint64_t holder, bool whole, const Locker&) { return !whole && holder == owner; });
    });
    // A network file system writes back, and reports its errors, at each close.
    if (handle.writes && !node.is_local())
        for (const std::shared_ptr<Fd>& file : std::array{node.opened->writer, node.opened->appender})
            if (file && file->get() >= 0)
                unlocked(tree, [&] { must(close(must(dup(file->get()), "close", "")), "close", ""); });
}

void release(Tree& tree, std::unique_ptr<Handle> handle)
{
    Node& node = handle->node;
    Opened& opened = *node.opened;
    drop_locks(tree, node,
               [&](uint64_t, bool, const Locker& locker) { return locker.handle == handle.get(); });
    if (handle->writes && --opened.writers == 0) {
        opened.appender.reset();
        opened.writer.reset();
    }
    opened.readers -= handle->reads;
    if (opened.readers == 0 && opened.writers == 0)
        node.opened.reset();
    tree.update_turn(node);
    tree.collect(node);
}

} // namespace nagi::stage
