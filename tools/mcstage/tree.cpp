// The tree's names and attributes. settle.cpp has what concerns the moving.
#include "tools/mcstage/tree.h"

#include <algorithm>

namespace nagi::stage {

Tree::Tree(const Workspace& local, Journal& journal, Progress& progress)
    : local(local), journal(journal), progress(progress), settings(journal.settings()),
      may_be_packed(!stores_for(settings.global).empty()), bandwidth(settings.bandwidth)
{
    const std::optional<Facts> facts = facts_of(settings.global + '/');
    if (!facts)
        throw std::runtime_error("the global directory '" + settings.global + "' is missing");
    device_ = facts->st_dev;
    root.type = S_IFDIR;
    root.number = facts->st_ino;
    root.uses = 1;
    std::map<ino_t, Node*> linked;
    load(root, linked);
}

void Tree::load(Node& directory, std::map<ino_t, Node*>& linked)
{
    for (const Listed& entry : list(local_path(directory)))
        try {
            const Name name{&directory, entry.name};
            const std::optional<Facts> facts = facts_of(local_path(name));
            if (!facts || path_of(name) == Workspace::state_name)
                continue;
            const bool is_output = !is_excluded(name) && !journal.is_untouched(path_of(name), *facts);
            if (S_ISDIR(facts->st_mode)) {
                Node& node = add_local(name, *facts);
                if (std::error_code missing; fs::is_directory(global_path(name), missing))
                    node.place = Place::Global;
                else if (is_output)
                    make_global(node);
                if (is_output || access(local_path(name).c_str(), R_OK | X_OK) == 0)
                    load(node, linked);
                continue;
            }
            Node* node = facts->st_nlink > 1 ? linked[facts->st_ino] : nullptr;
            if (node)
                attach(*node, name);
            else
                node = &add_local(name, *facts);
            if (facts->st_nlink > 1)
                linked[facts->st_ino] = node;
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
    if (node.strayed)
        return node.anchor.path() + "/.";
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
    if (const std::optional<Facts> facts = facts_of(path))
        return GlobalEntry{path, *facts, Place::Global};
    path += packed_suffix;
    if (Facts facts = {}; may_be_packed && lstat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode))
        return GlobalEntry{path, facts, Place::Packed};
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
    if (node && node->stands_in && !holds_local_files(*node)) {
        node->stands_in = false;
        node->place = Place::Global;
        prune(path_of(name));
    }
    if (node && node->is_local())
        return node;
    const std::optional<GlobalEntry> entry = global_entry(name);
    const mode_t type = entry ? entry->facts.st_mode & S_IFMT : 0;
    const auto identity =
        entry ? std::pair(entry->facts.st_dev, entry->facts.st_ino) : std::pair<dev_t, ino_t>();
    if (node && !S_ISDIR(type) && holds_local_files(*node)) {
        node->stands_in = true;
        node->place = Place::Resident;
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
            identify(*node, entry->facts);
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

Node& Tree::add_local(const Name& name, const Facts& facts)
{
    Node& node = add(facts.st_mode & S_IFMT);
    node.number = ++last_number_;
    node.place = Place::Resident;
    set_bytes(node, S_ISREG(facts.st_mode) ? facts.st_blocks * 512 : 0);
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
    collect(*node);
    --name.parent->uses;
}

void Tree::collect(Node& node)
{
    if (node.uses > 0 || node.opened || node.drafts > 0 || !node.children.empty() ||
        (node.is_local() && !node.names.empty()))
        return;
    if (node.written_here && node.identity.second != 0)
        written_here_[node.identity.second % written_here_.size()] = true;
    const std::vector<Name> names = std::move(node.names);
    identify(node, std::nullopt);
    set_bytes(node, 0);
    anchors_.erase(&node);
    nodes_.erase(node.self);
    for (const Name& name : names) {
        name.parent->children.erase(name.text);
        collect(*name.parent);
    }
}

void Tree::identify(Node& node, const std::optional<Facts>& global)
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

Facts Tree::attributes(Node& node)
{
    Facts facts = {};
    if (node.file())
        facts = facts_of(*node.file());
    else if (lstat(real_path(node).c_str(), &facts) != 0 || (facts.st_mode & S_IFMT) != node.type)
        refuse(errno == EACCES ? EACCES : ESTALE);
    if (node.place == Place::Global && node.opened && node.opened->copy &&
        !Stamp(facts).looks_like(Stamp(node.opened->copy->facts)))
        node.opened->copy.reset();
    if (node.place == Place::Packed) {
        facts.st_size =
            node.opened
                ? node.opened->copy->facts.st_size
                : static_cast<off_t>(unpacked_size(open_file(real_path(node), O_RDONLY), real_path(node)));
        facts.st_blocks = (facts.st_size + 511) / 512;
    }
    if (node.drafts > 0 || node.real_changed == nanoseconds(facts.st_ctim)) {
        facts.st_ctim = node.shown_changed;
        facts.st_mtim = node.is_directory() ? node.shown_modified : facts.st_mtim;
    }
    // It may be in the trash.
    if (!node.is_local() && !node.is_directory() && node.identity.second == 0)
        facts.st_nlink = 0;
    facts.st_ino = node.number;
    return facts;
}

void Tree::disguise(Node& node, const Facts& shown, const Facts& real)
{
    node.shown_modified = shown.st_mtim;
    node.shown_changed = shown.st_ctim;
    node.real_changed = nanoseconds(real.st_ctim);
}

void Tree::disturb(Node& directory)
{
    if (directory.drafts == 0) {
        const Facts shown = attributes(directory);
        disguise(directory, shown, {});
        journal.disturb(path_of(directory), nanoseconds(shown.st_mtim));
    }
    ++directory.drafts;
}

void Tree::calm(Node& directory)
{
    if (--directory.drafts > 0)
        return;
    try {
        const std::string path = global_path(directory);
        set_modified(path, directory.shown_modified);
        directory.real_changed = nanoseconds(facts_of(path).value_or(Facts{}).st_ctim);
        journal.calm(path_of(directory));
    } catch (const std::system_error&) {
        // Someone else has removed or closed it, so its time is theirs.
    }
}

void Tree::touch(Node& directory, bool local_only)
{
    directory.real_changed = 0;
    if (directory.drafts > 0) {
        directory.shown_modified = directory.shown_changed = time_now();
        journal.disturb(path_of(directory), 0);
    } else if (const int64_t now = nanoseconds(time_now());
               local_only && !directory.is_local() && std::exchange(directory.touched, now) != now) {
        utimensat(AT_FDCWD, global_path(directory).c_str(), nullptr, 0);
    }
}

void Tree::make_local(Node& directory)
{
    if (directory.anchor.get() < 0 && !directory.is_local() && anchors_.size() < most_anchors) {
        directory.anchor = open_file(global_path(directory), O_PATH);
        anchors_.insert(&directory);
    }
    mirror(directory);
}

void Tree::mirror(Node& directory)
{
    const std::string path = local_path(directory);
    if (access(path.c_str(), F_OK) == 0)
        return;
    if (!directory.names.empty())
        mirror(*directory.names.back().parent);
    must(mkdir(path.c_str(), attributes(directory).st_mode | S_IRWXU), "create", path);
}

bool Tree::has_strayed(Node& directory) const
{
    Facts anchored = {}, named = {};
    if (directory.strayed || fstat(directory.anchor.get(), &anchored) != 0 || anchored.st_nlink == 0)
        return directory.strayed;
    return directory.strayed =
               stat(global_path(directory).c_str(), &named) != 0 || named.st_ino != anchored.st_ino;
}

bool Tree::holds_local_files(const Node& directory)
{
    return std::any_of(directory.children.begin(), directory.children.end(), [](const auto& child) {
        return (child.second->is_local() && !child.second->stands_in) || holds_local_files(*child.second);
    });
}

void Tree::drop_anchors()
{
    std::erase_if(anchors_, [](Node* directory) {
        if (directory->drafts > 0 ||
            std::any_of(directory->children.begin(), directory->children.end(),
                        [](const auto& child) { return child.second->place == Place::Staged; }))
            return false;
        directory->anchor = Fd();
        directory->strayed = false;
        return true;
    });
}

void Tree::make_global(Node& directory)
{
    if (has_strayed(directory))
        return;
    const std::string path = global_path(directory);
    if (std::error_code missing; !directory.names.empty() && !fs::is_directory(path, missing)) {
        Node& parent = *directory.names.back().parent;
        make_global(parent);
        Source model(local_path(directory));
        const mode_t mode = model.facts.st_mode & ALLPERMS;
        model.facts.st_mode |= S_IRWXU;
        disturb(parent);
        const int error = mkdir(path.c_str(), S_IRWXU) == 0 ? 0 : errno;
        calm(parent);
        // Another node of the same job may have made it meanwhile.
        if (error != 0 && !fs::is_directory(path, missing)) {
            errno = error;
            fail("create the directory", path);
        }
        if (error == 0 && (directory.stands_in || !directory.is_local()))
            progress.say("someone else has removed '" + path + "'; it is made again, for files of this job");
        if (error == 0)
            model.give_attributes(open_file(path, O_RDONLY), path);
        if ((mode & S_IRWXU) != S_IRWXU && chmod(model.path.c_str(), mode | S_IRWXU) == 0)
            late_modes.emplace_back(path, mode);
    }
    directory.place = Place::Global;
    directory.stands_in = false;
}

void Tree::prune(const std::string& path, bool spare_kept)
{
    const std::string here = local / path;
    std::error_code missing;
    if (path == Workspace::state_name || !fs::is_directory(fs::symlink_status(here, missing)) ||
        access(here.c_str(), R_OK | X_OK) != 0)
        return;
    // An excluded directory, an input, or one that was there before.
    if ((matches_any(path, settings.excludes) || journal.entries().contains(path)) &&
        !fs::is_directory(join(settings.global, path), missing))
        return;
    for (const Listed& entry : list(here))
        if (entry.type == S_IFDIR || entry.type == 0)
            prune(join(path, entry.name), spare_kept);
    const auto entry = journal.entries().find(path);
    if (!path.empty() &&
        !(spare_kept && entry != journal.entries().end() && entry->second.role == Role::Kept))
        rmdir(here.c_str());
}

} // namespace nagi::stage
