#include "tools/mcstage/state/journal.h"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>

#include <fmt/core.h>
#include <fnmatch.h>

namespace nagi::stage {
namespace {

constexpr std::string_view magic = "mcstage-journal";

template <class First, class... Rest> std::string line(const First& first, const Rest&... rest)
{
    std::ostringstream out;
    out << first;
    ((out << ' ' << rest), ...);
    out << '\n';
    return out.str();
}

// A record counts only if its newline made it to the disk.
template <class... Fields> bool read_line(std::istream& in, Fields&&... fields)
{
    return (in >> ... >> fields).get() == '\n';
}

bool read_patterns(std::istream& in, size_t count, std::vector<std::string>& patterns)
{
    for (std::string word; patterns.size() < count;)
        if (!read_line(in, word, std::quoted(patterns.emplace_back())))
            return false;
    return true;
}

bool read_settings(std::istream& in, int version, Settings& settings)
{
    std::string word;
    size_t count = 0;
    return read_line(in, word, settings.run_id, std::quoted(settings.global), settings.capacity,
                     settings.bandwidth, settings.patience, count) &&
           read_patterns(in, count, settings.excludes) &&
           (version == 1 || (read_line(in, word, settings.packing.compress, settings.packing.dedup,
                                       std::quoted(settings.archive), count) &&
                             read_patterns(in, count, settings.privates))) &&
           settings.global.starts_with('/') && settings.run_id.find('/') == std::string::npos;
}

bool stays_inside(const fs::path& path)
{
    return path.is_relative() && (path.empty() || *path.lexically_normal().begin() != "..");
}

} // namespace

bool matches_any(const std::string& path, const std::vector<std::string>& patterns)
{
    return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
        size_t start = 0;
        do
            if (fnmatch(pattern.c_str(), &path[start], FNM_PATHNAME | FNM_LEADING_DIR) == 0)
                return true;
        while (pattern.find('/') == std::string::npos && (start = path.find('/', start) + 1) != 0);
        return false;
    });
}

bool Entry::describes(const Metadata& meta) const
{
    return S_ISDIR(mode) ? S_ISDIR(meta.st_mode) : stamp == Stamp(meta) && mode == meta.st_mode;
}

Journal Journal::create(const std::string& file, const Settings& settings)
{
    Journal journal(file);
    std::string header = line(magic, journal.version_) +
                         line("run", settings.run_id, std::quoted(settings.global), settings.capacity,
                              settings.bandwidth, settings.patience, settings.excludes.size());
    for (const std::string& pattern : settings.excludes)
        header += line("exclude", std::quoted(pattern));
    header += line("storage", settings.packing.compress, settings.packing.dedup,
                   std::quoted(settings.archive), settings.privates.size());
    for (const std::string& pattern : settings.privates)
        header += line("private", std::quoted(pattern));

    const std::string draft = file + ".new";
    journal.settings_ = settings;
    journal.file_ = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
    journal.append(header);
    must(fsync(journal.file_.get()), "write", draft);
    fs::rename(draft, file);
    sync_directory(parent_of(file));
    return journal;
}

Journal Journal::load(const std::string& file)
{
    Journal journal(file);
    const int newest = journal.version_;
    journal.file_ = open_file(file, O_RDWR);
    std::ifstream in(file, std::ios::binary);
    if (std::string word; !read_line(in, word, journal.version_) || word != magic || journal.version_ < 1)
        throw std::runtime_error("'" + file + "' is not a journal of mcstage");
    if (journal.version_ > newest)
        throw std::runtime_error(
            fmt::format("'{}' has format {}, which needs a newer mcstage", file, journal.version_));
    if (!read_settings(in, journal.version_, journal.settings_))
        throw std::runtime_error("the header of '" + file + "' is damaged");
    do
        journal.lasting_size_ = journal.size_ = in.tellg();
    while (journal.replay(in));
    return journal;
}

// Applies the next record. False at the end, and at a record that a crash cut short.
bool Journal::replay(std::istream& in)
{
    std::string kind;
    std::string path;
    Entry entry;
    Stamp& stamp = entry.stamp;
    char role = 0;
    in >> kind;
    if (kind == "started" && in.get() == '\n') {
        started_ = true;
    } else if (kind == "supersede" && read_line(in, stamp.inode, stamp.size, stamp.modified)) {
        superseded_.insert(stamp);
    } else if (((kind == "directory" && read_line(in, std::quoted(path))) ||
                (kind == "disturb" && read_line(in, stamp.modified, std::quoted(path)))) &&
               stays_inside(path)) {
        draft_directories_[path] = stamp.modified;
    } else if (kind == "calm" && read_line(in, std::quoted(path))) {
        draft_directories_.erase(path);
    } else if (kind == "forget" && read_line(in, std::quoted(path))) {
        entries_.erase(path);
    } else if (kind == "file" &&
               read_line(in, role, stamp.inode, entry.born, stamp.size, stamp.modified, entry.mode,
                         entry.digest, entry.global.size, entry.global.modified, std::quoted(path)) &&
               stays_inside(path) && std::string_view("kilo").find(role) != std::string_view::npos) {
        entry.role = Role{role};
        (entry.role == Role::GlobalInput ? global_inputs_ : entries_)[path] = entry;
    } else {
        return false;
    }
    return true;
}

void Journal::start()
{
    append(line("started"));
    must(fsync(file_.get()), "write", path_);
    started_ = true;
    lasting_size_ = size_;
}

bool Journal::is_untouched(const std::string& path, const Metadata& meta) const
{
    const auto found = entries_.find(path);
    return found != entries_.end() && found->second.role != Role::Output && found->second.describes(meta);
}

void Journal::record(const std::string& path, const Entry& entry)
{
    (entry.role == Role::GlobalInput ? global_inputs_ : entries_)[path] = entry;
    append(line("file", static_cast<char>(entry.role), entry.stamp.inode, entry.born, entry.stamp.size,
                entry.stamp.modified, entry.mode, entry.digest, entry.global.size, entry.global.modified,
                std::quoted(path)));
    lasting_size_ = size_;
}

void Journal::forget(const std::string& path)
{
    if (entries_.erase(path) == 0)
        return;
    append(line("forget", std::quoted(path)));
    lasting_size_ = size_;
}

void Journal::supersede(const std::vector<Stamp>& versions)
{
    std::string records;
    for (const Stamp& version : versions)
        if (superseded_.insert(version).second)
            records += fmt::format("supersede {} {} {}\n", version.inode, version.size, version.modified);
    append(records);
}

void Journal::begin_drafts(const std::string& directory, int64_t modified)
{
    if (const auto [at, is_new] = draft_directories_.emplace(directory, modified);
        std::exchange(at->second, modified) != modified || is_new)
        append(line("disturb", modified, std::quoted(directory)));
}

void Journal::end_drafts(const std::string& directory)
{
    if (draft_directories_.erase(directory) > 0)
        append(line("calm", std::quoted(directory)));
}

void Journal::shorten()
{
    superseded_.clear();
    if (draft_directories_.empty() && ftruncate(file_.get(), static_cast<off_t>(lasting_size_)) == 0)
        size_ = lasting_size_;
}

void Journal::append(const std::string& record)
{
    try {
        // What follows the last whole record must not be read as part of a later one.
        if (static_cast<uint64_t>(metadata_of(file_).st_size) != size_)
            must(ftruncate(file_.get(), static_cast<off_t>(size_)), "repair", path_);
        write_at(file_, record, size_, path_);
        size_ += record.size();
    } catch (const std::system_error&) {
        if (!started_)
            throw;
    }
}

} // namespace nagi::stage
