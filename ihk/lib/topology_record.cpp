#include "ihk/lib/topology_record.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <regex>
#include <string>
#include <system_error>
#include <vector>

#include "admin/node.h"
#include "ihk/lib/record_draft.h"

namespace nagi {
namespace {

namespace fs = std::filesystem;

constexpr mode_t placeholder = RecordDraft::placeholder;

// Gives nothing for a file that this machine lacks, or that Linux will not read.
std::optional<std::string> read_file(const fs::path& path)
{
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        check_recording(errno == ENOENT || errno == EACCES, path);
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
    Copier(fs::path root, RecordDraft& draft) : root_(std::move(root)), draft_(draft) {}

    void copy_machine()
    {
        const fs::path system = "sys/devices/system";
        for (const char* path : {"proc", "sys", "sys/devices", "sys/devices/system"})
            draft_.make_directory(path, placeholder);
        copy_processors();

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
        draft_.make_directory(cpu);
        for (const fs::directory_entry& entry : fs::directory_iterator(root_ / cpu)) {
            const fs::path name = entry.path().filename();
            if (entry.is_symlink() || name == "topology" || name == "cache" || name == "regs" ||
                name == "online")
                copy_whole(cpu / name, entry);
            else if (entry.is_directory())
                draft_.make_directory(cpu / name, placeholder);
            else
                draft_.make_file(cpu / name, "", placeholder);
        }
    }

    void copy_whole(const fs::path& path, const fs::directory_entry& original)
    {
        if (original.is_symlink()) {
            draft_.make_link(path, fs::read_symlink(original));
        } else if (original.is_directory()) {
            draft_.make_directory(path);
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
        draft_.make_directory(directory, placeholder);
        for (const char* name : names)
            copy_file(directory / name);
    }

    void copy_processors()
    {
        const fs::path path = "proc/cpuinfo";
        if (const std::optional<std::string> text = read_file(root_ / path))
            draft_.make_file(path,
                             std::regex_replace(*text, std::regex(std::string(arch::withheld_features)), ""));
    }

    void copy_file(const fs::path& path)
    {
        if (const std::optional<std::string> text = read_file(root_ / path))
            draft_.make_file(path, *text);
    }

    fs::path root_;
    RecordDraft& draft_;
};

} // namespace

void record_topology(const char* record, const char* root)
{
    RecordDraft::publish(record, [&](RecordDraft& draft) { Copier(root, draft).copy_machine(); });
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
