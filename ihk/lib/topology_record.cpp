#include "ihk/lib/topology_record.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

namespace nagi {
namespace {

namespace fs = std::filesystem;

constexpr mode_t file_mode = 0444;
constexpr mode_t directory_mode = 0755;
constexpr mode_t placeholder = S_ISVTX;

void check(bool done, const fs::path& path)
{
    if (!done)
        throw std::system_error(errno, std::generic_category(), "cannot record " + path.string());
}

// Gives nothing for a file that this machine lacks, or that Linux will not read.
std::optional<std::string> read_file(const fs::path& path)
{
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        check(errno == ENOENT || errno == EACCES, path);
        return std::nullopt;
    }
    std::string text;
    std::array<char, 4096> block;
    ssize_t size = 0;
    while ((size = read(file, block.data(), block.size())) > 0)
        text.append(block.data(), size);
    close(file);
    return size == 0 ? std::optional(text) : std::nullopt;
}

bool is_numbered(const std::string& name, std::string_view stem)
{
    return name.starts_with(stem) && name.size() > stem.size() &&
           name.find_first_not_of("0123456789", stem.size()) == std::string::npos;
}

// Its paths are relative both to the machine's root and to the record.
class Copier {
public:
    Copier(fs::path root, fs::path record) : root_(std::move(root)), record_(std::move(record)) {}

    void copy_machine()
    {
        const fs::path system = "sys/devices/system";
        for (const char* path : {"proc", "sys", "sys/devices", "sys/devices/system"})
            make_directory(path, placeholder);
        copy_file("proc/cpuinfo");

        copy_some(system / "cpu", {"online", "offline", "present", "enabled"});
        copy_some(system / "cpu/smt", {"active"});
        for (const fs::path& cpu : numbered(system / "cpu", "cpu"))
            copy_cpu(cpu);
        copy_some(system / "cpu/cpufreq", {});
        for (const fs::path& policy : numbered(system / "cpu/cpufreq", "policy"))
            copy_some(policy, {"cpuinfo_min_freq", "cpuinfo_max_freq", "base_frequency", "related_cpus"});

        copy_some(system / "node", {"has_cpu"});
        for (const fs::path& node : numbered(system / "node", "node"))
            copy_some(node, {"cpulist", "cpumap"});
    }

private:
    std::vector<fs::path> numbered(const fs::path& directory, std::string_view stem) const
    {
        std::vector<fs::path> paths;
        if (!fs::exists(root_ / directory))
            return paths;
        for (const fs::directory_entry& entry : fs::directory_iterator(root_ / directory)) {
            if (is_numbered(entry.path().filename(), stem))
                paths.push_back(directory / entry.path().filename());
        }
        return paths;
    }

    // The directory loses entries with its CPU, so the copy lists them all.
    void copy_cpu(const fs::path& cpu)
    {
        make_directory(cpu);
        for (const fs::directory_entry& entry : fs::directory_iterator(root_ / cpu)) {
            const fs::path name = entry.path().filename();
            if (entry.is_symlink() || name == "topology" || name == "cache" || name == "online")
                copy_whole(cpu / name, entry);
            else if (entry.is_directory())
                make_directory(cpu / name, placeholder);
            else
                make_file(cpu / name, "", placeholder);
        }
    }

    void copy_whole(const fs::path& path, const fs::directory_entry& original)
    {
        if (original.is_symlink()) {
            fs::copy_symlink(original, record_ / path);
        } else if (original.is_directory()) {
            make_directory(path);
            for (const fs::directory_entry& entry : fs::directory_iterator(original))
                copy_whole(path / entry.path().filename(), entry);
        } else {
            copy_file(path);
        }
    }

    void copy_some(const fs::path& directory, std::initializer_list<const char*> names)
    {
        if (!fs::exists(root_ / directory))
            return;
        make_directory(directory, placeholder);
        for (const char* name : names)
            copy_file(directory / name);
    }

    void copy_file(const fs::path& path)
    {
        if (const std::optional<std::string> text = read_file(root_ / path))
            make_file(path, *text);
    }

    void make_directory(const fs::path& path, mode_t mark = 0)
    {
        const fs::path copy = record_ / path;
        check(mkdir(copy.c_str(), 0700) == 0 && chmod(copy.c_str(), directory_mode | mark) == 0, copy);
    }

    // Most files repeat another. A hard link is quicker to make, and takes no page of memory.
    void make_file(const fs::path& path, const std::string& text, mode_t mark = 0)
    {
        const fs::path copy = record_ / path;
        const auto [first, is_new] = written_.try_emplace({text, mark}, copy);
        if (!is_new) {
            check(link(first->second.c_str(), copy.c_str()) == 0, copy);
            return;
        }
        const int file = open(copy.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        check(file >= 0, copy);
        errno = ENOSPC; // A short write sets none.
        const bool done =
            write(file, text.data(), text.size()) == std::ssize(text) && fchmod(file, file_mode | mark) == 0;
        check(close(file) == 0 && done, copy);
    }

    fs::path root_;
    fs::path record_;
    std::map<std::pair<std::string, mode_t>, fs::path> written_;
};

} // namespace

void record_topology(const char* record, const char* root)
{
    if (fs::exists(record))
        return;
    const fs::path parent = fs::path(record).parent_path();
    if (fs::create_directory(parent))
        check(chmod(parent.c_str(), directory_mode) == 0, parent);

    std::string draft = std::string(record) + ".XXXXXX";
    check(mkdtemp(draft.data()) != nullptr, record);
    try {
        Copier(root, draft).copy_machine();
        check(chmod(draft.c_str(), directory_mode) == 0, draft);
        if (rename(draft.c_str(), record) != 0) {
            check(errno == ENOTEMPTY || errno == EEXIST, record); // Another caller came first.
            fs::remove_all(draft);
        }
    } catch (...) {
        std::error_code ignored;
        fs::remove_all(draft, ignored);
        throw;
    }
}

void forget_topology(const char* record)
{
    // Half a record must never be taken for a whole one.
    const std::string doomed = std::string(record) + ".old";
    fs::remove_all(doomed);
    if (rename(record, doomed.c_str()) != 0 && errno != ENOENT)
        throw std::system_error(errno, std::generic_category(), std::string("cannot remove ") + record);
    fs::remove_all(doomed);
}

} // namespace nagi
