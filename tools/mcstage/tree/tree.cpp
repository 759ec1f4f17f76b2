// The tree's names, nodes and attributes.
#include "tools/mcstage/tree/tree.h"

#include <algorithm>

namespace nagi::stage {

Tree::Tree(const Workspace& local, Journal& journal, Progress& progress)
    : local(local), journal(journal), progress(progress), settings(journal.settings()),
      may_be_packed(!stores_for(settings.global).empty()), bandwidth(settings.bandwidth)
{
    const std::optional<Metadata> meta = metadata_of(settings.global + '/');
    if (!meta)
        throw std::runtime_error("the global directory '" + settings.global + "' is missing");
    device_ = meta->st_dev;
    root.type = S_IFDIR;
    root.number = meta->st_ino;
    root.uses = 1;
    std::map<ino_t, Node*> linked;
    load(root, linked);
}

void Tree::load(Node& directory, std::map<ino_t, Node*>& linked)
{
    for (const DirEntry& entry : list(local_path(directory)))
        try {
            const Name name{&directory, entry.name};
            const std::optional<Metadata> meta = metadata_of(local_path(name));
            if (!meta || path_of(name) == Workspace::state_name)
                continue;
            const bool is_output = !is_excluded(name) && !journal.is_untouched(path_of(name), *meta);
            if (S_ISDIR(meta->st_mode)) {
                Node& node = add_local(name, *meta);
                if (std::error_code missing; fs::is_directory(global_path(name), missing))
                    node.place = Place::Global;
                else if (is_output)
                    make_global(node);
                if (is_output || access(local_path(name).c_str(), R_OK | X_OK) == 0)
                    load(node, linked);
                continue;
            }
            Node* node = meta->st_nlink > 1 ? linked[meta->st_ino] : nullptr;
            if (node)
                attach(*node, name);
            else
                node = &add_local(name, *meta);
            if (meta->st_nlink > 1)
                linked[meta->st_ino] = node;
            if (is_output)
                changed(*node);
        } catch (const std::exception& error) {
            errors.emplace_back(error.what());
        }
}

std::string Tree::path_of(const Name& name) { return join(path_of(*name.parent), name.text); }

std::string Tree::path_of(const Node& node)
{
    if (!node.names.empty())
        return path_of(node.names.back());
    // Only the root is in no list.
    if (node.self != std::list<Node>::iterator())
        refuse(ESTALE);
    return "";
}

std::string Tree::global_path(const Node& node) const
{
    if (node.renamed_elsewhere)
        return node.global_fd.path() + "/.";
    return node.names.empty() ? settings.global + path_of(node) : global_path(node.names.back());
}

std::string Tree::real_path(const Node& node) const
{
    if (node.is_local())
        return local_path(node);
    return global_path(node) + (node.place == Place::Packed ? packed_suffix : node.is_directory() ? "/" : "");
}

bool Tree::is_excluded(const Name& name) const
{
    return !settings.excludes.empty() && matches_any(path_of(name), settings.excludes);
}

std::string Tree::lasting_target(const std::string& target) const
{
    const bool leads_here = target.starts_with(local.root()) && is_within(target, local.root());
    return leads_here ? settings.global + target.substr(local.root().size()) : target;
}

std::optional<GlobalEntry> Tree::global_entry(const Name& name) const
{
    std::string path = global_path(name);
    if (const std::optional<Metadata> meta = metadata_of(path))
        return GlobalEntry{path, *meta, Place::Global};
    path += packed_suffix;
    if (Metadata meta = {}; may_be_packed && lstat(path.c_str(), &meta) == 0 && S_ISREG(meta.st_mode))
        return GlobalEntry{path, meta, Place::Packed};
    return std::nullopt;
}

Node* Tree::known(const Name& name)
{
    const auto found = name.parent->children.find(name.text);
    return found == name.parent->children.end() ? nullptr : found->second;
}

Node* Tree::find(const Name& name)
{
    Node* node = known(name);
    if (node && node->is_placeholder && !holds_local_files(*node)) {
        node->is_placeholder = false;
        node->place = Place::Global;
        prune(path_of(name));
    }
    if (node && node->is_local())
        return node;
    const std::optional<GlobalEntry> entry = global_entry(name);
    const mode_t type = entry ? entry->meta.st_mode & S_IFMT : 0;
    const auto identity =
        entry ? std::pair(entry->meta.st_dev, entry->meta.st_ino) : std::pair<dev_t, ino_t>();
    if (node && !S_ISDIR(type) && holds_local_files(*node)) {
        node->is_placeholder = true;
        node->place = Place::LocalOnly;
        return node;
    }
    if (node && node->type == type && (node->is_directory() || node->identity == identity)) {
        std::swap(*std::find(node->names.begin(), node->names.end(), name), node->names.back());
        return node;
    }
    if (node)
        detach(name);
    if (!entry)
        return nullptr;

    const auto other_name = identified_.find(identity);
    node = other_name == identified_.end() ? nullptr : other_name->second;
    if (!node || node->type != type || node->place != entry->place) {
        node = &add(type);
        node->place = entry->place;
        node->written_here = written_here_[identity.second % written_here_.size()];
        node->number = identity.second ^ (identity.first == device_ ? 0 : identity.first << 40);
        if (!S_ISDIR(type))
            set_identity(*node, entry->meta);
    }
    attach(*node, name);
    return node;
}

Node& Tree::add(mode_t type)
{
    Node& node = nodes_.emplace_front();
    node.self = nodes_.begin();
    node.type = type;
    return node;
}

Node& Tree::add_local(const Name& name, const Metadata& meta)
{
    Node& node = add(meta.st_mode & S_IFMT);
    node.number = ++last_number_;
    node.place = Place::LocalOnly;
    set_bytes(node, S_ISREG(meta.st_mode) ? meta.st_blocks * 512 : 0);
    attach(node, name);
    return node;
}

void Tree::attach(Node& node, const Name& name)
{
    node.names.push_back(name);
    name.parent->children[name.text] = &node;
}

void Tree::detach(Name name) // NOLINT(performance-unnecessary-value-param): it may be the node's own
{
    Node* const node = known(name);
    if (!node)
        return;
    name.parent->children.erase(name.text);
    std::erase(node->names, name);
    if (node->place == Place::Staged)
        changed(*node);
    ++name.parent->uses;
    drop_if_unused(*node);
    --name.parent->uses;
}

void Tree::drop_if_unused(Node& node)
{
    if (node.uses > 0 || node.opened || node.drafts > 0 || !node.children.empty() ||
        (node.is_local() && !node.names.empty()))
        return;
    if (node.written_here && node.identity.second != 0)
        written_here_[node.identity.second % written_here_.size()] = true;
    const std::vector<Name> names = std::move(node.names);
    set_identity(node, std::nullopt);
    set_bytes(node, 0);
    held_open_.erase(&node);
    nodes_.erase(node.self);
    for (const Name& name : names) {
        name.parent->children.erase(name.text);
        drop_if_unused(*name.parent);
    }
}

void Tree::set_identity(Node& node, const std::optional<Metadata>& global)
{
    if (const auto found = identified_.find(node.identity);
        found != identified_.end() && found->second == &node)
        identified_.erase(found);
    node.identity = {};
    if (global)
        identified_[node.identity = {global->st_dev, global->st_ino}] = &node;
}

void Tree::for_each_below(Node& directory, const std::function<void(Node&)>& visit)
{
    for (const auto& [text, child] : directory.children) {
        visit(*child);
        for_each_below(*child, visit);
    }
}

Metadata Tree::attributes(Node& node)
{
    Metadata meta = {};
    if (node.file())
        meta = metadata_of(*node.file());
    else if (lstat(real_path(node).c_str(), &meta) != 0 || (meta.st_mode & S_IFMT) != node.type)
        refuse(errno == EACCES ? EACCES : ESTALE);
    if (node.place == Place::Global && node.opened && node.opened->copy &&
        !Stamp(meta).looks_like(Stamp(node.opened->copy->meta)))
        node.opened->copy.reset();
    if (node.place == Place::Packed) {
        meta.st_size =
            node.opened
                ? node.opened->copy->meta.st_size
                : static_cast<off_t>(unpacked_size(open_file(real_path(node), O_RDONLY), real_path(node)));
        meta.st_blocks = (meta.st_size + 511) / 512;
    }
    if (node.drafts > 0 || node.real_changed == nanoseconds(meta.st_ctim)) {
        meta.st_ctim = node.shown_changed;
        meta.st_mtim = node.is_directory() ? node.shown_modified : meta.st_mtim;
    }
    // It may be in the trash.
    if (!node.is_local() && !node.is_directory() && node.identity.second == 0)
        meta.st_nlink = 0;
    meta.st_ino = node.number;
    return meta;
}

void Tree::show_times(Node& node, const Metadata& shown, const Metadata& real)
{
    node.shown_modified = shown.st_mtim;
    node.shown_changed = shown.st_ctim;
    node.real_changed = nanoseconds(real.st_ctim);
}

} // namespace nagi::stage
