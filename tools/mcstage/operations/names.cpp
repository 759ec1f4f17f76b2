#include "tools/mcstage/operations/operations.h"

#include <algorithm>
#include <cstdio>

namespace nagi::stage {
namespace {

bool is_reserved(const Tree& tree, const Name& name)
{
    return is_own_name(name.text) || (name.parent == &tree.root && name.text == Workspace::state_name) ||
           (tree.may_be_packed && name.text.ends_with(packed_suffix));
}

Node& existing(const Name& name)
{
    Node* const node = Tree::known(name);
    // On this error Linux looks the name up again.
    if (!node)
        refuse(ESTALE);
    return *node;
}

void await_naming(Tree& tree, std::initializer_list<const Name*> names)
{
    while (std::any_of(names.begin(), names.end(), [](const Name* name) {
        return Tree::known(*name) && Tree::known(*name)->being_named;
    }))
        tree.wait();
}

// For a change that the global directory will see only later.
void check_writable(Tree& tree, const Name& name)
{
    const std::string path = tree.real_path(*name.parent);
    if (!tree.is_excluded(name))
        must(access(path.c_str(), W_OK | X_OK), "write to", path);
}

void remove_local(Tree& tree, const Name& name)
{
    must(unlink(tree.local_path(name).c_str()), "remove", tree.local_path(name));
}

// Readies a directory for being removed or replaced. Afterwards it is only global, or else gone.
void empty_out(Tree& tree, Node& directory)
{
    const auto check_empty = [&] {
        Tree::for_each_below(directory, [](const Node& node) {
            if (node.is_local())
                refuse(ENOTEMPTY);
        });
    };
    check_empty();
    tree.move_all_below(directory);
    check_empty();
    tree.prune(Tree::path_of(directory));
    if (const std::string path = tree.local_path(directory); directory.is_local())
        must(rmdir(path.c_str()), "remove", path);
}

void move_name(Tree& tree, Node& node, const Name& from, const Name& to, bool local_only)
{
    tree.detach(to);
    Tree::attach(node, to);
    tree.detach(from);
    tree.changed(node);
    tree.touch(*from.parent, local_only);
    tree.touch(*to.parent, local_only);
}

void rename_global(const std::string& from, const std::string& to, unsigned flags)
{
    if (flags != RENAME_NOREPLACE)
        must(renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags), "rename", from);
    else if (!rename_new(from, to))
        refuse(EEXIST);
}

// Its files arrive first, so that a directory which is renamed when it is complete appears complete.
void rename_directory(Tree& tree, Node& node, const Name& from, const Name& to, unsigned flags)
{
    tree.move_all_below(node);
    tree.prune(Tree::path_of(node));
    Node* const victim = Tree::known(to);
    if (victim)
        empty_out(tree, *victim);
    const bool has_local_part = metadata_of(tree.local_path(from)).has_value();
    if (has_local_part)
        tree.make_local(*to.parent);
    if (!node.is_local()) {
        tree.make_global(*to.parent);
        rename_global(tree.global_path(from), tree.global_path(to), flags);
    } else if (victim && !victim->is_local()) {
        must(rmdir(tree.global_path(to).c_str()), "remove", tree.global_path(to));
    }
    if (has_local_part)
        must(rename(tree.local_path(from).c_str(), tree.local_path(to).c_str()), "rename",
             tree.local_path(from));
    move_name(tree, node, from, to, node.is_local());

    // What was excluded, or an input, is an output under its new path.
    const auto review = [&](Node& below) {
        if (!below.is_local() || tree.is_excluded(below.names.back()))
            return;
        if (below.is_directory())
            tree.make_global(below);
        else
            tree.changed(below);
    };
    review(node);
    Tree::for_each_below(node, review);
}

void keep_replaced_open(const Tree& tree, Node* victim)
{
    if (victim && victim->names.size() == 1 && victim->place != Place::Packed)
        victim->replaced = Fd(open(tree.real_path(*victim).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

void rename_local_file(Tree& tree, Node& node, const Name& from, const Name& to)
{
    check_writable(tree, from);
    check_writable(tree, to);
    tree.make_local(*to.parent);
    if (Node* const victim = Tree::known(to); victim && !victim->is_local() && !tree.is_excluded(to))
        if (const std::optional<GlobalEntry> entry = tree.global_entry(to)) {
            note_overwriting(tree, *victim);
            // The old version stays until the new one has arrived, unless the job could tell.
            if (entry->meta.st_nlink == 1 && entry->meta.st_uid == geteuid() &&
                !(victim->opened && victim->opened->writers > 0))
                tree.journal.supersede({Stamp(entry->meta)});
            else
                tree.remove_global(*entry);
            if (entry->meta.st_nlink == 1)
                tree.set_identity(*victim, std::nullopt);
        }
    tree.remove_superseded(from);
    must(rename(tree.local_path(from).c_str(), tree.local_path(to).c_str()), "rename", tree.local_path(from));
    move_name(tree, node, from, to, true);
}

void rename_global_file(Tree& tree, Node& node, const Name& from, const Name& to, unsigned flags)
{
    if (node.place == Place::Packed && to.text.size() + std::string_view(packed_suffix).size() > NAME_MAX)
        tree.make_plain(node);
    tree.make_global(*to.parent);
    const std::string suffix = node.place == Place::Packed ? packed_suffix : "";
    const std::optional<GlobalEntry> old = tree.global_entry(to);
    Node* const victim = Tree::known(to);
    if (victim && !victim->is_local())
        note_overwriting(tree, *victim);
    rename_global(tree.global_path(from) + suffix, tree.global_path(to) + suffix, flags);
    if (old && old->path != tree.global_path(to) + suffix)
        unlink(old->path.c_str());
    if (old)
        tree.journal.drop(Stamp(old->meta));
    if (victim && victim->is_local())
        remove_local(tree, to);
    else if (victim && old && old->meta.st_nlink == 1)
        tree.set_identity(*victim, std::nullopt);
    move_name(tree, node, from, to, false);
}

void exchange(Tree& tree, const Name& one, const Name& other)
{
    Node &first = existing(one), &second = existing(other);
    for (Node* node : {&first, &second}) {
        tree.make_plain(*node);
        tree.move_all_below(*node);
    }
    for (Node* node : {&first, &second}) {
        // Linux's answer where a file system cannot exchange.
        const auto refuse_local = [](const Node& part) { part.is_local() ? refuse(EINVAL) : void(); };
        refuse_local(*node);
        Tree::for_each_below(*node, refuse_local);
    }
    rename_global(tree.global_path(one), tree.global_path(other), RENAME_EXCHANGE);
    tree.detach(other);
    move_name(tree, first, one, other, false);
    Tree::attach(second, one);
}

} // namespace

bool prepare_new_name(Tree& tree, const Name& name)
{
    if (is_reserved(tree, name))
        refuse(EPERM);
    const bool excluded = tree.is_excluded(name);
    if (!excluded && name.parent->is_local())
        tree.make_global(*name.parent);
    return excluded;
}

void note_overwriting(Tree& tree, Node& node)
{
    if (node.written_here || !S_ISREG(node.type))
        return;
    const Metadata meta = metadata_of(tree.real_path(node)).value_or(Metadata{});
    if (meta.st_size > 0 && nanoseconds(meta.st_mtim) >= nanoseconds(tree.start) &&
        nanoseconds(meta.st_ctim) >= nanoseconds(tree.start))
        tree.progress.say("the job replaces '" + tree.global_path(node) +
                          "', which was written during this run, perhaps by another node");
}

Node* look_up(Tree& tree, const Name& name) { return is_reserved(tree, name) ? nullptr : tree.find(name); }

std::vector<DirEntry> list_directory(Tree& tree, Node& directory)
{
    const Node& parent = directory.names.empty() ? directory : *directory.names.back().parent;
    std::vector<DirEntry> entries{{".", directory.number, S_IFDIR}, {"..", parent.number, S_IFDIR}};
    for (DirEntry& entry :
         directory.is_local() ? std::vector<DirEntry>() : list(tree.global_path(directory))) {
        if (tree.may_be_packed && entry.name.ends_with(packed_suffix)) {
            entry.name.resize(entry.name.size() - std::string_view(packed_suffix).size());
            if (metadata_of(tree.global_path(Name{&directory, entry.name})))
                continue;
        }
        const Name name{&directory, entry.name};
        const Node* const node = Tree::known(name);
        if (is_reserved(tree, name) || (node && node->is_local()))
            continue;
        if (node && node->identity.second == entry.inode)
            entry.inode = node->number;
        entries.push_back(std::move(entry));
    }
    for (const auto& [text, node] : directory.children)
        if (node->is_local())
            entries.push_back({text, node->number, node->type});
    return entries;
}

Node& make_node(Tree& tree, const Name& name, NewMode mode, const std::string& target)
{
    const bool excluded = prepare_new_name(tree, name);
    if (excluded)
        tree.make_local(*name.parent);
    const std::string path = excluded ? tree.local_path(name) : tree.global_path(name);
    const mode_t masked = attribute(parent_of(path), default_acl) ? mode.mode : mode.mode & ~mode.mask;
    if (S_ISLNK(mode.mode)) {
        must(symlink(tree.lasting_target(target).c_str(), path.c_str()), "create", path);
    } else {
        must(S_ISDIR(mode.mode) ? mkdir(path.c_str(), masked) : mknod(path.c_str(), masked, 0), "create",
             path);
    }
    tree.touch(*name.parent, excluded);
    tree.detach(name);
    Node* const node = excluded ? &tree.add_local(name, metadata_of(path).value()) : tree.find(name);
    if (!node)
        refuse(ESTALE);
    return *node;
}

std::string link_target(const Tree& tree, const Node& link)
{
    std::string target(PATH_MAX, '\0');
    const ssize_t size = link.file() ? readlinkat(link.file()->get(), "", target.data(), target.size())
                                     : readlink(tree.real_path(link).c_str(), target.data(), target.size());
    if (size < 0)
        refuse(errno == ENOENT || errno == EINVAL ? ESTALE : errno);
    return target.substr(0, size);
}

void remove_file(Tree& tree, const Name& name)
{
    await_naming(tree, {&name});
    const bool is_local = existing(name).is_local();
    if (is_local) {
        check_writable(tree, name);
        // In this order a crash cannot bring the older version back.
        tree.remove_superseded(name);
        remove_local(tree, name);
    } else if (const std::optional<GlobalEntry> entry = tree.global_entry(name)) {
        tree.remove_global(*entry);
        if (entry->meta.st_nlink == 1)
            tree.set_identity(existing(name), std::nullopt);
    } else {
        refuse(ENOENT);
    }
    tree.detach(name);
    tree.touch(*name.parent, is_local);
}

void remove_directory(Tree& tree, const Name& name)
{
    Node& node = existing(name);
    empty_out(tree, node);
    const bool is_local = node.is_local();
    if (!is_local)
        must(rmdir(tree.global_path(name).c_str()), "remove", tree.global_path(name));
    tree.detach(name);
    tree.touch(*name.parent, is_local);
}

void link_node(Tree& tree, Node& node, const Name& name)
{
    // Programs use link() to find out which node was first, so only the global directory can answer.
    if (!prepare_new_name(tree, name) || !node.is_local())
        tree.make_plain(node);
    if (node.is_local()) {
        check_writable(tree, name);
        tree.make_local(*name.parent);
    } else {
        tree.make_global(*name.parent);
    }
    const std::string path = node.is_local() ? tree.local_path(name) : tree.global_path(name);
    must(link(tree.real_path(node).c_str(), path.c_str()), "create", path);
    tree.detach(name);
    Tree::attach(node, name);
    tree.changed(node);
    tree.touch(*name.parent, node.is_local());
    // Kept for good, so that all its names go on showing one inode number.
    node.uses += node.number != node.identity.second;
}

void rename_node(Tree& tree, const Name& from, const Name& to, unsigned flags)
{
    if (flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE))
        refuse(EINVAL);
    prepare_new_name(tree, to);
    await_naming(tree, {&from, &to});
    Node& node = existing(from);
    if (!node.is_directory() && flags == 0)
        keep_replaced_open(tree, Tree::known(to));
    if (flags & RENAME_EXCHANGE)
        exchange(tree, from, to);
    else if (node.is_directory())
        rename_directory(tree, node, from, to, flags);
    else if (node.is_local())
        rename_local_file(tree, node, from, to);
    else
        rename_global_file(tree, node, from, to, flags);
}

} // namespace nagi::stage
