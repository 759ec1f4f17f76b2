#include "tools/mcstage/move/transfer.h"

#include <algorithm>

#include <fmt/core.h>

namespace nagi::stage {
namespace {

bool holds_the_same(const GlobalEntry& entry, Source& source)
try {
    return Source(entry.path, entry.place == Place::Packed).same_contents(source);
} catch (const std::runtime_error&) {
    return false;
}

// Someone else has written this name since the job last saw it. The later version gets it, as it would have.
void keep_both(Tree& tree, Transfer& item, Name& name, const GlobalEntry& theirs)
{
    Name aside = name;
    for (int count = 1; aside == name || Tree::known(aside) || tree.global_entry(aside); ++count)
        aside.text = fmt::format("{}.conflict-{}-{}", name.text.substr(0, 200),
                                 tree.settings.run_id.substr(0, 8), count);
    const bool ours_is_later = !S_ISDIR(theirs.meta.st_mode) &&
                               nanoseconds(item.source->meta.st_ctim) >= nanoseconds(theirs.meta.st_mtim);
    const std::string path = tree.global_path(name);
    if (ours_is_later) {
        const std::string to = tree.global_path(aside) + (theirs.place == Place::Packed ? packed_suffix : "");
        if (rename(theirs.path.c_str(), to.c_str()) != 0 && errno != ENOENT)
            fail("create", to);
    } else {
        must(rename(tree.local_path(name).c_str(), tree.local_path(aside).c_str()), "rename",
             tree.local_path(name));
        Tree::attach(*item.node, aside);
        tree.detach(std::exchange(name, aside));
        item.version = item.node->version;
    }
    tree.progress.say(
        fmt::format("conflict: another node or process also wrote '{}'; {} version is kept as '{}'", path,
                    ours_is_later ? "its" : "this job's", aside.text));
}

void publish_as(Tree& tree, Transfer& item, Draft& draft, Name& name)
{
    for (bool look = tree.may_be_packed;; look = true) {
        const std::string path = tree.global_path(name) + (draft.is_packed() ? packed_suffix : "");
        const std::optional<GlobalEntry> there = look ? tree.global_entry(name) : std::nullopt;
        if (!there) {
            if (draft.rename_to_new(path))
                return;
            if (look && !tree.global_entry(name))
                refuse(EEXIST);
            continue;
        }
        if (!tree.journal.is_superseded(there->meta)) {
            if (!holds_the_same(*there, *item.source)) {
                keep_both(tree, item, name, *there);
                continue;
            }
            // It may be a lock, which is worth something only while all have the same file.
            if (there->meta.st_size == 0) {
                if (item.node->exclusive)
                    tree.progress.say("conflict: another node or process also created '" + path + "' as new");
                return;
            }
        }
        draft.rename_to(path);
        if (there->path != path)
            unlink(there->path.c_str());
        tree.journal.drop(Stamp(there->meta));
        return;
    }
}

} // namespace

void publish(Tree& tree, Transfer& item)
{
    if (!item.named)
        publish_as(tree, item, *item.draft, item.names.front());
    const std::string first = tree.global_path(item.names.front());
    for (size_t next = 1; next < item.names.size(); ++next) {
        Draft link(first, draft_path(tree.global_path(*item.names[next].parent), tree.settings.run_id));
        publish_as(tree, item, link, item.names[next]);
    }
}

void drop_local(Tree& tree, Transfer& item)
{
    Node& node = *item.node;
    const Metadata shown = tree.attributes(node);
    const std::optional<GlobalEntry> arrived = tree.global_entry(item.names.front());
    if (!arrived) {
        errno = ENOENT;
        fail("find", item.path);
    }
    if (OpenFile* const opened = node.opened.get()) {
        auto file = std::make_shared<Fd>(item.draft->take_file());
        if (Stamp(metadata_of(*file)) != Stamp(arrived->meta))
            *file = open_file(arrived->path, opened->writers > 0 ? O_RDWR : O_RDONLY);
        if (arrived->place == Place::Packed)
            opened->copy = std::make_shared<Source>(arrived->path, true);
        opened->reader = file;
        opened->writer = opened->writers > 0 ? file : nullptr;
    }
    for (const Name& name : item.names)
        must(unlink(tree.local_path(name).c_str()), "remove", tree.local_path(name));

    tree.set_place(node, arrived->place);
    tree.set_bytes(node, 0);
    tree.set_identity(node, arrived->meta);
    tree.journal.drop(Stamp(arrived->meta));
    Tree::show_times(node, shown, arrived->meta);
    // Its excluded names stay behind, as another file.
    for (const Name& name : std::vector(node.names))
        if (std::find(item.names.begin(), item.names.end(), name) == item.names.end()) {
            tree.detach(name);
            tree.add_local(name, shown);
        }
    tree.progress.arrived();
}

} // namespace nagi::stage
