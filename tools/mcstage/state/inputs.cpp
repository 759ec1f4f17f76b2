#include "tools/mcstage/state/inputs.h"

#include "common/size.h"
#include "tools/mcstage/copy/draft.h"

#include <array>
#include <atomic>

#include <fmt/core.h>
#include <glob.h>

namespace nagi::stage {
namespace {

std::string escape_for_glob(const std::string& text)
{
    std::string escaped;
    for (const char letter : text) {
        if (std::string_view("\\*?[]{},~").find(letter) != std::string_view::npos)
            escaped += '\\';
        escaped += letter;
    }
    return escaped;
}

// A name that exists stands for itself, since the shell may already have expanded the pattern.
std::vector<fs::path> matches_in(const fs::path& directory, const std::string& pattern)
{
    if (std::error_code invalid; fs::exists(fs::symlink_status(directory / pattern, invalid)))
        return {directory / pattern};
    if (std::error_code invalid; fs::exists(directory / (pattern + packed_suffix), invalid))
        return {directory / (pattern + packed_suffix)};
    const fs::path full = fs::path(escape_for_glob(directory)) / pattern;
    glob_t found = {};
    const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
    glob(full.c_str(), GLOB_BRACE, nullptr, &found);
    glob((full.string() + packed_suffix).c_str(), GLOB_BRACE | GLOB_APPEND, nullptr, &found);
    return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

// Links on the way are followed, unless the way starts in `global`.
fs::path resolve(const fs::path& match, const fs::path& global)
{
    fs::path source = match.lexically_normal();
    if (!source.has_filename())
        source = source.parent_path();
    return is_within(source, global) ? source : fs::canonical(source.parent_path()) / source.filename();
}

void add(Sources& sources, const std::string& source, const std::string& name)
{
    if (const std::string last = fs::path(name).filename();
        is_own_name(last) || last == Workspace::state_name)
        return;
    const auto [first, is_new] = sources.emplace(name, source);
    const bool is_directory = fs::is_directory(fs::symlink_status(source));
    if (!is_new && first->second != source &&
        !(is_directory && fs::is_directory(fs::symlink_status(first->second))))
        throw std::runtime_error(
            fmt::format("the inputs '{}' and '{}' would both be named '{}'", first->second, source, name));
    if (is_directory)
        for (const DirEntry& entry : list(source))
            add(sources, join(source, entry.name), join(name, entry.name));
}

uint64_t size_of(const std::string& source)
{
    const Metadata meta = metadata_of(source).value_or(Metadata{});
    return S_ISREG(meta.st_mode) ? meta.st_size : 0;
}

// A link stays a link. If it leads out of the inputs by a relative path, it gets the full one.
void retarget_link(Source& link, const std::string& name, const Sources& inputs)
{
    const fs::path target = link.target;
    fs::path inside = (fs::path(name).parent_path() / target).lexically_normal();
    if (!inside.has_filename())
        inside = inside.parent_path();
    if (std::error_code dangling;
        target.is_relative() && inside != "." && !inputs.contains(inside) && fs::exists(link.path, dangling))
        link.target = fs::canonical(link.path);
}

} // namespace

Inputs find_inputs(const std::vector<std::string>& patterns, const fs::path& global)
{
    Inputs inputs;
    for (const std::string& pattern : patterns) {
        if (pattern.empty())
            throw std::runtime_error("--in has an empty pattern");
        std::vector<fs::path> matches = matches_in(global, pattern);
        if (matches.empty())
            matches = matches_in(fs::current_path(), pattern);
        if (matches.empty())
            throw std::runtime_error("--in '" + pattern + "' matches nothing in '" + global.string() +
                                     "' or the current directory");
        for (const fs::path& match : matches)
            if (const fs::path source = resolve(match, global); is_within(source, global))
                add(inputs.global, source, source == global ? fs::path() : source.lexically_relative(global));
            else
                add(inputs.outside, source, source.filename());
    }
    return inputs;
}

Sources record_existing(const Workspace& local, Journal& journal)
{
    Sources existing;
    local.for_each([&](const std::string& path, const Metadata& meta) {
        journal.record(path, {Role::Preexisting, meta});
        existing.emplace(path, local / path);
    });
    return existing;
}

uint64_t fetch(const Sources& inputs, const Workspace& local, uint64_t capacity, Progress& progress)
{
    std::vector<std::string> chosen;
    uint64_t bytes = 0, left = 0;
    for (const auto& [name, source] : inputs) {
        const uint64_t size =
            name.ends_with(packed_suffix) || access(source.c_str(), R_OK) != 0 ? 0 : size_of(source);
        const bool fits = bytes + size <= capacity / 2;
        (fits ? bytes : left) += size;
        if (fits && size > 0)
            chosen.push_back(source);
    }
    if (left > 0 && !progress.is_quiet())
        progress.say(
            fmt::format("inputs of {} do not fit in half the capacity, and will be read where they are",
                        format_size(left)));

    std::atomic<uint64_t> done = 0;
    in_parallel(chosen.size(), [&](size_t index) {
        Source source(chosen[index]);
        source.attributes.clear();
        source.meta.st_mode = S_IFREG | S_IRUSR;
        Draft(source, draft_path(local.state(), "input"), [&](uint64_t size) {
            progress.show_inputs(done += size, bytes);
        }).rename_to(local.fetched(source.meta));
    });
    return bytes;
}

void copy_inputs(const Sources& inputs, Role role, const Workspace& local, Journal& journal,
                 Progress& progress)
{
    const Settings& settings = journal.settings();
    const std::string root = role == Role::GlobalInput ? settings.global : local.root();
    uint64_t bytes = 0, done = 0;
    for (const auto& [name, source] : inputs)
        bytes += size_of(source);
    if (role == Role::Input && bytes > settings.capacity)
        throw std::runtime_error(fmt::format("the inputs take {}, but the capacity is {}", format_size(bytes),
                                             format_size(settings.capacity)));

    for (const auto& [name, from] : inputs) {
        Source source(from);
        const std::string path = join(root, name);
        const std::optional<Metadata> there = metadata_of(path);
        if (S_ISLNK(source.meta.st_mode))
            retarget_link(source, name, inputs);
        if (there && S_ISDIR(there->st_mode) && S_ISDIR(source.meta.st_mode))
            continue;
        if (there && (role == Role::Input || !Source(path).same_contents(source)))
            throw std::runtime_error(fmt::format("the input '{}' would overwrite '{}'", from, path));
        if (there) {
            // Another node may have copied it in. This changes its status, so that node leaves it.
            const std::array times{there->st_atim, there->st_mtim};
            utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
            continue;
        }
        if (S_ISDIR(source.meta.st_mode)) {
            must(mkdir(path.c_str(), source.meta.st_mode | S_IRWXU), "create", path);
        } else {
            if (role == Role::GlobalInput)
                journal.begin_drafts(parent_of(name), 0);
            Draft draft(
                source,
                draft_path(role == Role::GlobalInput ? parent_of(path) : local.state(), settings.run_id),
                [&](uint64_t size) { progress.show_inputs(done += size, bytes); });
            // Recorded before it has its name too, so that a kill leaves no input unknown.
            journal.record(name, {role, metadata_of(draft.path()).value()});
            if (!draft.rename_to_new(path))
                continue;
        }
        journal.record(name, {role, metadata_of(path).value()});
    }
    // After a restart, an input that had lost its contents would pass for an output.
    if (role == Role::Input && !inputs.empty())
        must(syncfs(open_file(root, O_RDONLY).get()), "sync", root);
}

void remove_inputs(const Workspace& local, const Journal& journal)
{
    const auto remove = [](const std::map<std::string, Entry>& entries, Role role, const std::string& root) {
        for (auto at = entries.rbegin(); at != entries.rend(); ++at) {
            const auto& [name, entry] = *at;
            const std::string path = join(root, name);
            const std::optional<Metadata> meta = entry.role == role ? metadata_of(path) : std::nullopt;
            if (!meta || !entry.describes(*meta))
                continue;
            if (S_ISDIR(meta->st_mode))
                rmdir(path.c_str());
            else if (role == Role::Input || entry.born == nanoseconds(meta->st_ctim))
                must(unlink(path.c_str()), "remove", path);
        }
    };
    remove(journal.entries(), Role::Input, local.root());
    remove(journal.global_inputs(), Role::GlobalInput, journal.settings().global);
}

} // namespace nagi::stage
