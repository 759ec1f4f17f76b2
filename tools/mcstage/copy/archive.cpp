#include "tools/mcstage/copy/archive.h"

#include "tools/mcstage/copy/draft.h"

#include <csignal>
#include <set>

#include <fmt/core.h>
#include <sys/file.h>
#include <sys/utsname.h>

namespace nagi::stage {
namespace {

uint32_t node_number()
{
    utsname node = {};
    uname(&node);
    return std::hash<std::string_view>()(node.nodename);
}

void remove_dead_drafts(const std::string& directory)
{
    const std::string prefix = fmt::format(".mcstage-{:08x}", node_number());
    for (const DirEntry& entry : list(directory))
        if (is_own_name(entry.name) && entry.name.starts_with(prefix) && entry.name.ends_with(".part") &&
            kill(static_cast<pid_t>(std::stoul(entry.name.substr(prefix.size(), 8), nullptr, 16)), 0) != 0 &&
            errno == ESRCH)
            unlink(join(directory, entry.name).c_str());
}

class TreeCopy {
public:
    TreeCopy(const std::string& from, const std::string& to, Packing packing, bool replace,
             Progress& progress)
        : store_(join(to, store_name)), packing_(packing), replace_(replace), in_place_(from == to),
          progress_(progress)
    {
        const std::optional<Metadata> existing = metadata_of(to);
        const bool is_others = existing && !in_place_ && !fs::is_empty(to);
        if (!existing && fs::create_directories(to))
            fs::permissions(to, fs::perms::owner_all);
        const Fd store = packing.any() ? use_store(to) : Fd();
        walk(from, to);
        // A destination that is in use keeps its attributes, and an empty one becomes no more open than it
        // was.
        if (is_others)
            directories_.pop_back();
        else if (existing)
            directories_.back().meta.st_mode &= existing->st_mode;
        copy_batch();
        for (const auto& link : links_)
            attempt([&] { make_link(link.first, link.second); });
        // Last, since filling a directory changes its time, and may need rights that it is not to have.
        for (const Directory& directory : directories_)
            attempt([&] { finish(directory); });
    }

    std::vector<std::string> errors;

private:
    struct File {
        std::string from, to;
        bool packed;
        bool done;
        std::unique_ptr<Draft> draft;
    };
    struct Directory {
        std::string from, to;
        Metadata meta;
    };

    template <class Work> void attempt(Work work)
    try {
        work();
    } catch (const std::exception& error) {
        const std::lock_guard lock(mutex_);
        errors.emplace_back(error.what());
    }

    void walk(const std::string& from, const std::string& to);
    void visit(const std::string& from, const std::string& to, const std::string& name);
    void write(File& file);
    void publish(File& file) const;
    void copy_batch();
    void make_link(const std::string& first, const std::string& path) const;
    void finish(const Directory& directory) const;

    // Of the node and the process, so that a later one can tell whose drafts were left by a kill.
    const std::string id_ = fmt::format("{:08x}{:08x}", node_number(), getpid());
    const std::string store_;
    const Packing packing_;
    const bool replace_;
    const bool in_place_;
    Progress& progress_;
    std::mutex mutex_;
    std::vector<File> batch_;
    std::vector<Directory> directories_; // each after those in it
    std::map<std::pair<dev_t, ino_t>, std::string> first_names_;
    std::vector<std::pair<std::string, std::string>> links_;
};

[[noreturn]] void refuse_to_overwrite(const std::string& path)
{
    throw std::runtime_error("'" + path + "' is there already with other contents, and is left alone");
}

void TreeCopy::walk(const std::string& from, const std::string& to)
{
    const Metadata meta = metadata_of(from).value_or(Metadata{});
    if (mkdir(to.c_str(), S_IRWXU) != 0 && errno != EEXIST)
        fail("create", to);
    // Not through a link, which an older version may have left in the directory's place.
    const mode_t mode = metadata_of(open_file(to, O_PATH | O_DIRECTORY | O_NOFOLLOW)).st_mode;
    if ((mode & S_IRWXU) != S_IRWXU)
        chmod(to.c_str(), mode | S_IRWXU);
    remove_dead_drafts(to);
    for (const DirEntry& entry : list(from))
        attempt([&] { visit(from, to, entry.name); });
    directories_.push_back({from, to, meta});
}

void TreeCopy::visit(const std::string& from, const std::string& to, const std::string& name)
{
    const std::string path = join(from, name);
    const std::optional<Metadata> meta = metadata_of(path);
    if (!meta || is_own_name(name))
        return;
    const bool packed = S_ISREG(meta->st_mode) && name.ends_with(packed_suffix);
    const std::string copy = join(to, packed ? name.substr(0, name.rfind(packed_suffix)) : name);
    if (S_ISDIR(meta->st_mode))
        return walk(path, copy);
    if (in_place_ && !packed)
        return;
    if (packed && !in_place_ && metadata_of(path.substr(0, path.rfind(packed_suffix))))
        throw std::runtime_error("'" + path + "' has a plain version beside it, which alone is copied");
    if (meta->st_nlink > 1 && !packed) {
        const auto [first, is_first] = first_names_.emplace(std::pair(meta->st_dev, meta->st_ino), copy);
        if (!is_first) {
            links_.emplace_back(first->second, copy);
            return;
        }
    }
    batch_.push_back({path, copy, packed, false, nullptr});
    if (batch_.size() == 500)
        copy_batch();
}

void TreeCopy::write(File& file)
{
    Source source(file.from, file.packed);
    const bool packed_there = !in_place_ && !metadata_of(file.to) && metadata_of(file.to + packed_suffix);
    if (packed_there || metadata_of(file.to))
        try {
            Source there(packed_there ? file.to + packed_suffix : file.to, packed_there);
            const bool unchanged = Stamp(there.meta).looks_like(Stamp(source.meta)) &&
                                   there.meta.st_mode == source.meta.st_mode &&
                                   nanoseconds(there.meta.st_ctim) > nanoseconds(source.meta.st_ctim);
            if ((file.done = replace_ ? unchanged : there.same_contents(source)))
                return;
            if (!replace_)
                refuse_to_overwrite(there.path);
        } catch (const std::runtime_error&) {
            if (!replace_)
                throw;
        }
    file.draft = std::make_unique<Draft>(
        source, draft_path(parent_of(file.to), id_), [&](uint64_t bytes) { progress_.copied(bytes); },
        suits_packing(source.meta, file.to) ? packing_ : Packing{}, store_);
}

void TreeCopy::publish(File& file) const
{
    Draft& draft = *file.draft;
    draft.check([](uint64_t) {});
    if (replace_) {
        draft.rename_to(draft.is_packed() ? file.to + packed_suffix : file.to);
        unlink((draft.is_packed() ? file.to : file.to + packed_suffix).c_str());
    } else if (!draft.rename_to_new(file.to)) {
        refuse_to_overwrite(file.to);
    }
    file.done = true;
    progress_.arrived();
}

void TreeCopy::copy_batch()
{
    std::vector<File> files = std::exchange(batch_, {});
    in_parallel(files.size(), [&](size_t index) { attempt([&] { write(files[index]); }); });
    std::vector<Draft*> drafts;
    std::set<std::string> directories;
    for (const File& file : files)
        if (file.draft) {
            drafts.push_back(file.draft.get());
            directories.insert(parent_of(file.to));
        }
    attempt([&] {
        Draft::sync(drafts);
        in_parallel(files.size(), [&](size_t index) {
            if (files[index].draft)
                attempt([&] { publish(files[index]); });
        });
        sync_directories({directories.begin(), directories.end()});
        for (const File& file : files)
            if (in_place_ && file.done)
                must(unlink(file.from.c_str()), "remove", file.from);
    });
}

void TreeCopy::make_link(const std::string& first, const std::string& path) const
{
    if (const std::optional<Metadata> there = metadata_of(path)) {
        if (there->st_ino == metadata_of(first).value_or(Metadata{}).st_ino)
            return;
        if (!replace_)
            refuse_to_overwrite(path);
    }
    Draft(first, draft_path(parent_of(path), id_)).rename_to(path);
    if (replace_)
        unlink((path + packed_suffix).c_str());
}

void TreeCopy::finish(const Directory& directory) const
{
    Source model(directory.from);
    model.meta = directory.meta;
    const Fd copy = open_file(directory.to, O_RDONLY | O_DIRECTORY);
    if (metadata_of(copy).st_uid == geteuid() || geteuid() == 0)
        model.give_attributes(copy, directory.to);
}

void check_apart(const std::string& from, const std::string& to)
{
    if (!fs::is_directory(from))
        throw std::runtime_error("'" + from + "' is not a directory");
    if (is_within(from, to) || is_within(to, from))
        throw std::runtime_error("'" + from + "' and '" + to +
                                 "' must be separate directories, neither inside the other");
}

} // namespace

std::vector<std::string> archive(const std::string& from, const std::string& to, Packing packing,
                                 Progress& progress)
{
    check_apart(from, to);
    return TreeCopy(from, to, packing, true, progress).errors;
}

std::vector<std::string> restore(const std::string& from, const std::string& to, Progress& progress)
{
    if (from != to || !fs::is_directory(from)) {
        check_apart(from, to);
        return TreeCopy(from, to, {}, false, progress).errors;
    }
    // Only the store at the top goes, and only if no run can be adding to it.
    const std::string store = join(from, store_name);
    const Fd lock(open(store.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (lock.get() >= 0 && flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        throw std::runtime_error("another mcstage is packing files in '" + from +
                                 "'; wait for it, or restore to another directory");
    std::vector<std::string> errors = TreeCopy(from, to, {}, false, progress).errors;
    if (errors.empty() && lock.get() >= 0) {
        const timespec modified = metadata_of(from).value().st_mtim;
        fs::remove_all(store);
        set_modified(from, modified);
    }
    return errors;
}

} // namespace nagi::stage
