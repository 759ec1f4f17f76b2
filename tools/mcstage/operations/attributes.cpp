#include "tools/mcstage/operations/operations.h"

#include <sys/xattr.h>

namespace nagi::stage {
namespace {

// Files cannot arrive in a directory that its owner may no longer write, so they arrive first.
void prepare_for_mode(Tree& tree, Node& node, mode_t mode)
{
    if (node.is_directory() && (mode & S_IRWXU) != S_IRWXU) {
        tree.move_all_below(node);
        if (&node == &tree.root)
            tree.empty_trash();
    }
    // A packed file must be read to tell its size.
    if (node.place == Place::Packed && !(mode & S_IRUSR))
        tree.make_plain(node);
}

void note_change(Tree& tree, Node& node)
{
    node.touched = 0;
    if (node.drafts > 0)
        node.shown_changed = time_now();
    tree.changed(node);
}

} // namespace

std::string path_for_calls(Tree& tree, const Node& node)
{
    return node.file() && !S_ISLNK(node.type) ? node.file()->path() : tree.real_path(node);
}

void change_node(Tree& tree, Node& node, const Change& change)
{
    if (change.mode)
        prepare_for_mode(tree, node, *change.mode);
    if (change.size && node.place == Place::Packed)
        tree.make_plain(node);
    const std::string path = path_for_calls(tree, node);
    const bool superseded = !node.is_local() && node.file() && node.names.empty() &&
                            tree.journal.is_superseded(metadata_of(*node.file()));
    // The job has replaced it, and what it does to it now is not someone else's work.
    const AtExit follow([&] {
        if (superseded)
            tree.journal.supersede({Stamp(metadata_of(*node.file()))});
    });
    const int how = S_ISLNK(node.type) ? AT_SYMLINK_NOFOLLOW : 0;
    note_change(tree, node);
    if (change.owner != static_cast<uid_t>(-1) || change.group != static_cast<gid_t>(-1))
        must(fchownat(AT_FDCWD, path.c_str(), change.owner, change.group, how), "change", path);
    if (change.mode) {
        must(fchmodat(AT_FDCWD, path.c_str(), *change.mode & ALLPERMS, how), "change", path);
        // The files that wait in it are then as private as they will be.
        if (node.is_directory() && !node.is_local() && &node != &tree.root)
            chmod(tree.local_path(node).c_str(), *change.mode | S_IRWXU);
    }
    if (change.size) {
        OpenFile* const opened = node.opened.get();
        must(opened && opened->writer ? ftruncate(opened->writer->get(), *change.size)
                                      : truncate(path.c_str(), *change.size),
             "truncate", path);
        if (opened)
            opened->copy.reset();
        if (node.is_local())
            tree.set_bytes(node, tree.attributes(node).st_blocks * 512);
    }
    const timespec& modified = change.times[1];
    node.written_here = node.written_here || change.size || modified.tv_nsec != UTIME_OMIT;
    if (change.times[0].tv_nsec != UTIME_OMIT || modified.tv_nsec != UTIME_OMIT)
        must(utimensat(AT_FDCWD, path.c_str(), change.times.data(), how), "change", path);
    if (node.drafts > 0 && modified.tv_nsec != UTIME_OMIT) {
        node.shown_modified = modified.tv_nsec == UTIME_NOW ? time_now() : modified;
        tree.journal.begin_drafts(Tree::path_of(node), nanoseconds(node.shown_modified));
    }
}

void set_attribute(Tree& tree, Node& node, const std::string& name, std::optional<std::string_view> value,
                   int flags)
{
    // Any file system that has attributes at all has room for one of this size.
    constexpr size_t small = 256;
    // An ACL has four bytes of version, and then begins with its owner's tag and rights.
    constexpr size_t owners_rights = 6;
    if (S_ISLNK(node.type))
        refuse(ENOTSUP);
    if (name == access_acl && value && value->size() > owners_rights)
        prepare_for_mode(tree, node, (*value)[owners_rights] << 6);
    const auto apply = [&] {
        const std::string path = path_for_calls(tree, node);
        return (value ? setxattr(path.c_str(), name.c_str(), value->data(), value->size(), flags)
                      : removexattr(path.c_str(), name.c_str())) == 0;
    };
    note_change(tree, node);
    if (node.place == Place::Staged && value) {
        // The job must not be told that it worked if the global file system will refuse.
        const std::string directory = tree.global_path(*node.names.back().parent);
        if (getxattr(directory.c_str(), name.c_str(), nullptr, 0) < 0 && errno == ENOTSUP)
            refuse(ENOTSUP);
        if ((name.starts_with("user.") || name == access_acl) && value->size() <= small && apply())
            return;
        tree.move_now({&node});
    }
    if (!apply())
        refuse(errno);
}

} // namespace nagi::stage
