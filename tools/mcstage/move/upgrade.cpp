// Version 1 freed space by putting a symbolic link in a file's place. The link led to an anchor, a hard link
// in GLOBAL/.mcstage-ID that was named after the local file's inode and birth time.
#include "tools/mcstage/copy/draft.h"
#include "tools/mcstage/move/recovery.h"

#include <fmt/core.h>

namespace nagi::stage {
namespace {

std::string id_of(const Entry& entry) { return fmt::format("{}.{}", entry.stamp.inode, entry.born); }

std::string id_of(const std::string& path)
{
    struct statx meta = {};
    must(statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &meta),
         "examine", path);
    const statx_timestamp& born = meta.stx_mask & STATX_BTIME ? meta.stx_btime : meta.stx_ctime;
    return fmt::format("{}.{}", meta.stx_ino, nanoseconds({born.tv_sec, born.tv_nsec}));
}

class Upgrade {
public:
    Upgrade(const Workspace& local, Journal& journal)
        : local_(local), journal_(journal), global_(journal.settings().global),
          anchors_(join(global_, ".mcstage-" + journal.settings().run_id))
    {
        for (const auto& [path, entry] : journal.entries())
            if (entry.role == Role::Output)
                outputs_.emplace(id_of(entry), path);
    }

    void put_back_retired() const;
    void take_over(const std::string& path);
    void remove_links() const;

private:
    // Whether the global file is the one that the old run copied, in or out, or evicted to.
    bool is_ours(const std::string& path) const;
    void publish_anchor(const std::string& anchor, const std::string& path);

    const Workspace& local_;
    Journal& journal_;
    const std::string global_, anchors_;
    std::multimap<std::string, std::string> outputs_;
    std::vector<std::string> old_names_; // global names that the job had renamed
    std::vector<std::string> links_;
};

// The old run was killed between swapping a file for its link and deleting it.
void Upgrade::put_back_retired() const
{
    const std::string retired = join(local_.state(), "retired");
    for (const DirEntry& file : metadata_of(retired) ? list(retired) : std::vector<DirEntry>()) {
        const std::string path = join(retired, file.name);
        const Metadata meta = metadata_of(path).value();
        const auto output = outputs_.find(file.name);
        if (S_ISLNK(meta.st_mode) ||
            (output != outputs_.end() && journal_.entries().at(output->second).stamp == Stamp(meta)))
            continue;
        std::error_code not_a_link;
        const bool has_place =
            output != outputs_.end() &&
            fs::read_symlink(local_ / output->second, not_a_link) == join(anchors_, file.name);
        fs::rename(path, local_ / (has_place ? output->second : "recovered-" + file.name));
    }
}

bool Upgrade::is_ours(const std::string& path) const
{
    const auto found = journal_.entries().find(path);
    const std::optional<Metadata> meta = metadata_of(join(global_, path));
    if (found == journal_.entries().end() || !meta)
        return false;
    const Entry& entry = found->second;
    return Stamp(*meta).looks_like(entry.role == Role::Output ? entry.global : entry.stamp) ||
           meta->st_ino == metadata_of(join(anchors_, id_of(entry))).value_or(Metadata{}).st_ino;
}

void Upgrade::publish_anchor(const std::string& anchor, const std::string& path)
{
    const std::string to = join(global_, path);
    const std::optional<Metadata> there = metadata_of(to), anchored = metadata_of(anchor);
    if (there && (!anchored || there->st_ino == anchored->st_ino))
        return;
    fs::create_directories(parent_of(to));
    if (there && !is_ours(path))
        fs::rename(to, fmt::format("{}.conflict-{}-0", to, journal_.settings().run_id.substr(0, 8)));
    Draft(anchor, draft_path(parent_of(to), journal_.settings().run_id)).rename_to(to);
    sync_directory(parent_of(to));
}

void Upgrade::take_over(const std::string& path)
{
    std::error_code none;
    const fs::path target = fs::read_symlink(local_ / path, none);
    const bool evicted = target.parent_path() == anchors_;
    const std::string id = evicted ? target.filename().string() : id_of(local_ / path);
    const auto entry = journal_.entries().find(path);
    const bool renamed = entry == journal_.entries().end() || id_of(entry->second) != id;
    if (evicted && (renamed || !metadata_of(join(global_, path))))
        publish_anchor(target, path);
    // After `ln -s $MCSTAGE_GLOBAL/mesh .`, the link would replace the very file that it leads to.
    if (evicted || (!target.empty() && !fs::is_symlink(join(global_, path)) &&
                    fs::equivalent(local_ / path, join(global_, path), none) &&
                    !journal_.is_untouched(path, metadata_of(local_ / path).value())))
        links_.push_back(local_ / path);
    else if (is_ours(path))
        journal_.supersede({Stamp(metadata_of(join(global_, path)).value())});
    for (auto [old, end] = outputs_.equal_range(id); renamed && old != end; ++old)
        if (!metadata_of(local_ / old->second) && is_ours(old->second))
            old_names_.push_back(join(global_, old->second));
}

void Upgrade::remove_links() const
{
    for (const std::string& path : old_names_) {
        fs::remove(path);
        // A renamed directory leaves its old name empty.
        for (std::string above = parent_of(path);
             above != global_ && !metadata_of(local_.root() + above.substr(global_.size())) &&
             rmdir(above.c_str()) == 0;)
            above = parent_of(above);
    }
    for (const std::string& path : links_)
        fs::remove(path);
    fs::remove_all(anchors_);
}

} // namespace

void upgrade_from_version_1(const Workspace& local, Journal& journal)
{
    Upgrade upgrade(local, journal);
    upgrade.put_back_retired();
    local.for_each([&](const std::string& path, const Metadata& meta) {
        if (!S_ISDIR(meta.st_mode))
            upgrade.take_over(path);
    });
    upgrade.remove_links();
}

} // namespace nagi::stage
