// The tree's directories. Each may have a local and a global half, and moving files must not show in its
// times.
#include "tools/mcstage/tree/tree.h"

#include <algorithm>

namespace nagi::stage {

void Tree::begin_drafts(Node& directory)
{
    if (directory.drafts == 0) {
        const Metadata shown = attributes(directory);
        show_times(directory, shown, {});
        journal.begin_drafts(path_of(directory), nanoseconds(shown.st_mtim));
    }
    ++directory.drafts;
}

void Tree::end_drafts(Node& directory)
{
    if (--directory.drafts > 0)
        return;
    try {
        const std::string path = global_path(directory);
        set_modified(path, directory.shown_modified);
        directory.real_changed = nanoseconds(metadata_of(path).value_or(Metadata{}).st_ctim);
        journal.end_drafts(path_of(directory));
    } catch (const std::system_error&) {
        // Someone else has removed or closed it, so its time is theirs.
    }
}

void Tree::touch(Node& directory, bool local_only)
{
    directory.real_changed = 0;
    if (directory.drafts > 0) {
        directory.shown_modified = directory.shown_changed = time_now();
        journal.begin_drafts(path_of(directory), 0);
    } else if (const int64_t now = nanoseconds(time_now());
               local_only && !directory.is_local() && std::exchange(directory.touched, now) != now) {
        utimensat(AT_FDCWD, global_path(directory).c_str(), nullptr, 0);
    }
}

void Tree::make_local(Node& directory)
{
    if (directory.global_fd.get() < 0 && !directory.is_local() && held_open_.size() < most_held_open) {
        directory.global_fd = open_file(global_path(directory), O_PATH);
        held_open_.insert(&directory);
    }
    make_local_path(directory);
}

void Tree::make_local_path(Node& directory)
{
    const std::string path = local_path(directory);
    if (access(path.c_str(), F_OK) == 0)
        return;
    if (!directory.names.empty())
        make_local_path(*directory.names.back().parent);
    must(mkdir(path.c_str(), attributes(directory).st_mode | S_IRWXU), "create", path);
}

bool Tree::was_renamed_elsewhere(Node& directory) const
{
    Metadata held = {}, named = {};
    if (directory.renamed_elsewhere || fstat(directory.global_fd.get(), &held) != 0 || held.st_nlink == 0)
        return directory.renamed_elsewhere;
    return directory.renamed_elsewhere =
               stat(global_path(directory).c_str(), &named) != 0 || named.st_ino != held.st_ino;
}

bool Tree::holds_local_files(const Node& directory)
{
    return std::any_of(directory.children.begin(), directory.children.end(), [](const auto& child) {
        return (child.second->is_local() && !child.second->is_placeholder) ||
               holds_local_files(*child.second);
    });
}

void Tree::close_idle_directories()
{
    std::erase_if(held_open_, [](Node* directory) {
        if (directory->drafts > 0 ||
            std::any_of(directory->children.begin(), directory->children.end(),
                        [](const auto& child) { return child.second->place == Place::Staged; }))
            return false;
        directory->global_fd = Fd();
        directory->renamed_elsewhere = false;
        return true;
    });
}

void Tree::make_global(Node& directory)
{
    if (was_renamed_elsewhere(directory))
        return;
    const std::string path = global_path(directory);
    if (std::error_code missing; !directory.names.empty() && !fs::is_directory(path, missing)) {
        Node& parent = *directory.names.back().parent;
        make_global(parent);
        Source model(local_path(directory));
        const mode_t mode = model.meta.st_mode & ALLPERMS;
        model.meta.st_mode |= S_IRWXU;
        begin_drafts(parent);
        const int error = mkdir(path.c_str(), S_IRWXU) == 0 ? 0 : errno;
        end_drafts(parent);
        // Another node of the same job may have made it meanwhile.
        if (error != 0 && !fs::is_directory(path, missing)) {
            errno = error;
            fail("create the directory", path);
        }
        if (error == 0 && (directory.is_placeholder || !directory.is_local()))
            progress.say("someone else has removed '" + path + "'; it is made again, for files of this job");
        if (error == 0)
            model.give_attributes(open_file(path, O_RDONLY), path);
        if ((mode & S_IRWXU) != S_IRWXU && chmod(model.path.c_str(), mode | S_IRWXU) == 0)
            late_modes.emplace_back(path, mode);
    }
    directory.place = Place::Global;
    directory.is_placeholder = false;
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
    for (const DirEntry& entry : list(here))
        if (entry.type == S_IFDIR || entry.type == 0)
            prune(join(path, entry.name), spare_kept);
    const auto entry = journal.entries().find(path);
    if (!path.empty() &&
        !(spare_kept && entry != journal.entries().end() && entry->second.role == Role::Preexisting))
        rmdir(here.c_str());
}

} // namespace nagi::stage
