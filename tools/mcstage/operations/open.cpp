// Opening and closing, and the choice between staging a file and writing it in place.
#include "tools/mcstage/operations/operations.h"

#include <algorithm>

#include <sys/xattr.h>

namespace nagi::stage {
namespace {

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
        node.opened = std::make_unique<OpenFile>();
    OpenFile& opened = *node.opened;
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
    const Metadata parent = metadata_of(directory).value_or(Metadata{});
    const gid_t group = parent.st_mode & S_ISGID ? parent.st_gid : getegid();
    tree.make_local(*name.parent);
    Fd file = open_file(path, O_RDWR | O_CREAT | O_EXCL, mode.mode & ~mode.mask);
    const int fd = file.get();
    if (tree.local_has_acl) {
        fremovexattr(fd, access_acl);
        fchmod(fd, mode.mode & ~mode.mask);
    }
    const bool alike = (metadata_of(file).st_gid == group || fchown(fd, -1, group) == 0) &&
                       (!acl || (fsetxattr(fd, access_acl, acl->data(), acl->size(), 0) == 0 &&
                                 fchmod(fd, mode.mode & (metadata_of(file).st_mode | ~ACCESSPERMS)) == 0));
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
        if (!excluded && (old.meta.st_nlink != 1 || old.meta.st_size == 0 || old.meta.st_uid != geteuid() ||
                          (old.meta.st_mode & (S_ISUID | S_ISGID)) ||
                          std::any_of(attributes.begin(), attributes.end(), is_foreign_acl) ||
                          access(path.c_str(), W_OK) != 0 || access(parent_of(path).c_str(), W_OK) != 0))
            return std::nullopt;
        const Stamp version(old.meta);
        unlink(draft.c_str());
        Fd file = open_file(draft, O_RDWR | O_CREAT | O_EXCL);
        old.meta.st_mtim = {0, UTIME_NOW};
        old.give_attributes(file, draft);
        if (metadata_of(file).st_gid != old.meta.st_gid ||
            attribute_names(draft).size() < old.attributes.size())
            return std::nullopt;
        tree.make_local(*name.parent);
        if (!excluded)
            tree.journal.supersede({version});
        must(rename(draft.c_str(), tree.local_path(name).c_str()), "create", tree.local_path(name));
        for (const Name& stale : std::vector(node.names))
            if (stale != name)
                tree.detach(stale);
        tree.set_identity(node, std::nullopt);
        tree.set_place(node, excluded ? Place::LocalOnly : Place::Staged);
        return file;
    } catch (const std::system_error&) {
        return std::nullopt;
    }
}

} // namespace

std::unique_ptr<Handle> create_file(Tree& tree, const Name& name, NewMode mode, int flags)
{
    const bool excluded = prepare_new_name(tree, name);
    if (excluded || may_stage(tree, name, flags))
        try {
            Fd file = create_local(tree, name, mode, excluded);
            tree.detach(name);
            Node& node = tree.add_local(name, metadata_of(file));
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
    if (!node || node->identity.second != metadata_of(file).st_ino)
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
    if (!by_name && changes && !node.is_local() && tree.journal.is_superseded(metadata_of(*node.file())))
        refuse(ESTALE);
    Fd file(open(path.c_str(),
                 (flags & (O_ACCMODE | O_TRUNC)) | O_CLOEXEC | O_NONBLOCK | (by_name ? O_NOFOLLOW : 0)));
    // Someone else has replaced it. On this error Linux looks the name up again.
    if (file.get() < 0)
        refuse(errno == ENOENT || errno == ELOOP ? ESTALE : errno);
    const Metadata meta = metadata_of(file);
    if (by_name && !node.is_local() && meta.st_ino != node.identity.second)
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
             access(tree.local.fetched(meta).c_str(), R_OK) == 0)
        copy = std::make_shared<Source>(tree.local.fetched(meta));
    std::unique_ptr<Handle> handle = add_handle(tree, node, std::move(file), flags);
    node.opened->copy = copy;
    return handle;
}

void release(Tree& tree, std::unique_ptr<Handle> handle)
{
    Node& node = handle->node;
    OpenFile& opened = *node.opened;
    drop_locks(tree, node,
               [&](uint64_t, bool, const LockOwner& locker) { return locker.handle == handle.get(); });
    if (handle->writes && --opened.writers == 0) {
        opened.appender.reset();
        opened.writer.reset();
    }
    opened.readers -= handle->reads;
    if (opened.readers == 0 && opened.writers == 0)
        node.opened.reset();
    tree.update_turn(node);
    tree.drop_if_unused(node);
}

} // namespace nagi::stage
